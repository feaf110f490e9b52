core_sources += files(
  'injected_sites.c',
  'libcalls.c',
  'methods.c',
  'module_patch.c',
  'naming.c',
  'patching.c',
  'planner.c',
  'planner_sites.c',
  'providers.c',
  'settings.c',
)
