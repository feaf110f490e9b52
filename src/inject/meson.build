core_sources += files(
  cpu == 'x86_64' ? 'arch/x86_64/registers.c' : 'registers_absent.c',
  'descriptor.c',
  'image.c',
  'library.c',
  'obstacles.c',
  'orders.c',
  'pause.c',
  'pause_calls.c',
  'seccomp.c',
)
