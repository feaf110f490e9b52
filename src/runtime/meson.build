runtime_sources = files(
  'arch' / cpu / 'code.c',
  'arch' / cpu / 'commit.S',
  'arch' / cpu / 'hooks.S',
  'calibrate.c',
  'calls.c',
  'capture.c',
  'controls.c',
  'events.c',
  'late.c',
  'loader.c',
  'lookup.c',
  'method_table.c',
  'method_values.c',
  'methods.c',
  'modules.c',
  'paired.c',
  'patch.c',
  'patch_undo.c',
  'peek.c',
  'process.c',
  'quirks.c',
  'readings.c',
  'recorder.c',
  'returns.c',
  'stacks.c',
  'stacks_guess.c',
  'stacks_kept.c',
  'system.c',
  'thread.c',
  'unhook.c',
  'unwinders.c',
  'watches.c',
)

# The runtime is a guest in other programs. It keeps off the vector registers so that hooks need
# not save them.
runtime_flags = [
  '-ffreestanding', '-mgeneral-regs-only', '-fno-stack-protector',
  '-ftls-model=initial-exec', '-fasynchronous-unwind-tables', '-U_FORTIFY_SOURCE',
]
if cpu == 'aarch64'
  runtime_sources += files('arch/aarch64/stack.c')
  runtime_flags += ['-mbranch-protection=none', '-mno-outline-atomics']
else
  runtime_flags += '-fcf-protection=none'
endif
# clang's own assembler lacks a directive that the hooks' CFI needs.
if cc.get_id() == 'clang'
  runtime_flags += '-fno-integrated-as'
endif

preloaded = static_library(
  'preloaded', runtime_sources, 'exec.c', 'overrides.c', 'start.c',
  c_args: runtime_flags, pic: true, kwargs: guest_settings,
)
injected_sources = runtime_sources + files('injected.c', 'pause.c')
