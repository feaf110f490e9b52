# `hooks` has a static library for each language whose hook is built.
hook_options = guest_settings + {'pic': true}
hooks = {
  'python': static_library(
    'python_hook', 'python/api.c', 'python/builtins.c', 'python/calls.c', 'python/hook.c',
    'python/monitoring.c', 'python/names.c', 'python/profiling.c', 'python/values.c',
    kwargs: hook_options,
  ),
  'ruby': static_library(
    'ruby_hook', 'ruby/api.c', 'ruby/fibers.c', 'ruby/hook.c', 'ruby/names.c', 'ruby/objects.c',
    'ruby/values.c', kwargs: hook_options,
  ),
}
subdir('java')
subdir('headers')
subdir('perl')
subdir('php')
subdir('tcl')

allocator_hook = static_library('allocator_hook', 'allocator.c', kwargs: hook_options)

hook_libraries = [
  static_library(
    'hook_support', 'declarations.c', 'hooks.c', 'method_cache.c', 'own_code.c', 'scripts.c',
    kwargs: hook_options,
  ),
]
foreach name, hook : hooks
  hook_libraries += hook
endforeach

foreach name : ['java', 'perl', 'php', 'tcl']
  built_features += name in hooks ? name : []
endforeach
