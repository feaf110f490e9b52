foreach shell, place : {
  'bash': 'bash-completion/completions/callsight',
  'zsh': 'zsh/site-functions/_callsight',
  'fish': 'fish/vendor_completions.d/callsight.fish',
}
  install_data('completion.' + shell, install_dir: get_option('datadir'), rename: place)
endforeach

# The pages are made from what the command says of itself.
if not meson.can_run_host_binaries()
  subdir_done()
endif

pages = ['callsight.1']
folders = [get_option('mandir') / 'man1']
foreach name : [
  'record', 'replay', 'live', 'report', 'graph', 'dump', 'info', 'tui', 'html', 'script', 'convert',
  'top', 'snapshot', 'calls', 'flow', 'objnew', 'doctor', 'recv',
]
  pages += 'callsight-@0@.1'.format(name)
  folders += get_option('mandir') / 'man1'
endforeach

texts = files('roff.py')
foreach name : ['commands', 'exports', 'graph', 'interactive', 'network', 'scripts', 'uftrace-data']
  texts += files('../docs' / name + '.md')
endforeach
foreach name : [
  'aarch64', 'attach', 'bcc', 'filters', 'fleets', 'guide', 'java', 'kernel', 'languages', 'limits', 'live',
  'patching', 'production', 'running', 'uftrace', 'values',
]
  pages += 'callsight-@0@.7'.format(name)
  folders += get_option('mandir') / 'man7'
  texts += files('../docs' / name + '.md')
endforeach

custom_target(
  'manual',
  output: pages,
  command: [
    find_program('python3'), '-B', files('pages.py'), callsight, meson.project_source_root() / 'docs',
    '@OUTDIR@', pages,
  ],
  depend_files: texts,
  install: true,
  install_dir: folders,
)
