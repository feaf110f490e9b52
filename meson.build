project(
  'callsight', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cpu = host_machine.cpu_family()
if host_machine.system() != 'linux' or cpu not in ['x86_64', 'aarch64'] or host_machine.endian() != 'little'
  error('callsight runs on Linux, on x86-64 and little-endian AArch64')
endif

cc = meson.get_compiler('c')
includes = include_directories('src')
command_directory = get_option('prefix') / get_option('bindir')
runtime_directory = get_option('prefix') / get_option('libdir') / 'callsight'
# Installed files name each other by relative paths, so that the prefix can be moved.
relative_path = [find_program('realpath'), '--canonicalize-missing', '--no-symlinks']

add_project_arguments(
  '-D_GNU_SOURCE', '-fsigned-char',
  '-DCALLSIGHT_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wmissing-prototypes', '-Wno-unused-parameter', '-Wno-missing-field-initializers',
  language: 'c',
)

flags = []
if get_option('sanitize') or get_option('fuzz')
  flags += ['-fsanitize=address,undefined', '-fno-sanitize-recover=all', '-fno-omit-frame-pointer']
endif
if get_option('fuzz')
  flags += ['-fsanitize=fuzzer-no-link']
endif

# gcc packs neighbouring fields into vector registers, which costs more than it saves in the
# loops over events.
flags += ['-fno-tree-slp-vectorize']

libraries = [
  declare_dependency(
    include_directories: includes,
    compile_args: flags + (get_option('fuzz') ? ['-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION'] : []),
    link_args: flags,
  ),
  dependency('threads'),
  cc.find_library('m'),
]

# Every build has these, so that it can open any trace and patch any program.
needed = {
  'libelf': 'libelf-dev',
  'libdw': 'libdw-dev',
  'liblzma': 'liblzma-dev',
  'libzstd': 'libzstd-dev',
  'zlib': 'zlib1g-dev',
  'libxxhash': 'libxxhash-dev',
}
if cpu == 'x86_64'
  needed += {'capstone': 'libcapstone-dev'}
endif
foreach name, package : needed
  library = dependency(name, include_type: 'system', required: false)
  if not library.found()
    error('callsight needs @0@: install pkg-config and @1@'.format(name, package))
  endif
  # All of xxHash is in its header.
  libraries += name == 'libxxhash' ? library.partial_dependency(compile_args: true) : library
endforeach
iberty = cc.find_library('iberty', has_headers: 'libiberty/demangle.h', required: false)
if not iberty.found()
  error('callsight needs libiberty: install libiberty-dev')
endif
libraries += iberty

# For code that runs inside the traced process. Whatever the build's type and a distribution's
# CFLAGS, it is optimized, and compiled file by file with its own flags.
guest_settings = {
  'dependencies': declare_dependency(compile_args: '-fno-lto', link_args: '-fno-lto'),
  'include_directories': includes,
  'gnu_symbol_visibility': 'hidden',
  'override_options': ['b_sanitize=none', 'b_coverage=false', 'b_lto=false', 'optimization=2'],
}

subdir('tools')
subdir('src')

# The targets are here so that the runtimes are built beside the command, where it looks first.
runtime_settings = guest_settings + {'install': true, 'install_dir': runtime_directory}

# A recording preloads one of these. They are bound in full, so that no hook enters the loader.
runtime = []
foreach name, parts : {
  'callsight': [],
  'callsight-languages': hook_libraries,
  'callsight-allocator': hook_libraries + [allocator_hook],
}
  runtime += shared_library(
    name,
    link_whole: [preloaded, parts],
    link_args: ['-Wl,-z,initfirst,-z,now,-z,nodelete,-Bsymbolic'],
    kwargs: runtime_settings,
  )
endforeach

# The recorder maps this one into a process by itself, so it may need no library and no TLS.
if cpu == 'x86_64'
  shared_library(
    'callsight-injected',
    injected_sources,
    c_args: runtime_flags + ['-DINJECTED'],
    link_args: ['-nostdlib', '-Wl,-e,injected_entry,-z,now,-Bsymbolic'],
    kwargs: runtime_settings,
  )
endif

core_library = static_library('core', core_sources, dependencies: libraries)
core = declare_dependency(link_with: core_library, dependencies: libraries)

callsight = executable('callsight', 'src/cli/main.c', dependencies: core, install: true)

install_subdir(
  'scripts', install_dir: get_option('datadir') / 'callsight', exclude_directories: '__pycache__',
)
documents = get_option('datadir') / 'doc/callsight'
install_data('LICENSE', 'README.md', install_dir: documents)
install_subdir('docs', install_dir: documents)
install_subdir('examples', install_dir: documents, exclude_directories: '__pycache__')

subdir('compat')
subdir('manual')
subdir('tests')
