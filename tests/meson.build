cmocka = dependency('cmocka', required: get_option('unit_tests'))
if cmocka.found()
  cpu_tests = cpu == 'x86_64' ? ['instruction', 'usdt'] : ['aarch64']
  foreach name : cpu_tests + ['array', 'call_tree', 'demangle', 'histogram', 'kernel', 'map', 'text', 'trace', 'units', 'values']
    test(name, executable('test_' + name, 'unit/test_@0@.c'.format(name), dependencies: [core, cmocka]))
  endforeach
endif

if get_option('fuzz')
  foreach name : ['filters', 'option_file', 'receiver', 'trace', 'uftrace_data']
    executable(
      'fuzz_' + name,
      'fuzz/@0@.c'.format(name),
      dependencies: core,
      link_args: '-fsanitize=fuzzer',
    )
  endforeach
endif
