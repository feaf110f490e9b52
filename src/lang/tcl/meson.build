if header_flags.has_key('tcl')
  hooks += {
    'tcl': static_library(
      'tcl_hook', 'hook.c', 'library.c', 'names.c', 'objects.c', 'values.c',
      c_args: header_flags['tcl'], kwargs: hook_options,
    ),
  }
endif
