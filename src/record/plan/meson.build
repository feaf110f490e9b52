core_sources += files(
  'injected_sites.c',
  'libcalls.c',
  'methods.c',
  'naming.c',
  'patching.c',
  'planner.c',
  'providers.c',
)
