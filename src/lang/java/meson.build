if get_option('java').disabled()
  subdir_done()
endif

# The agent runs on Java 11, but is written with the annotations of a newer one.
javac = find_program('javac', version: '>= 17', required: false)
asm_jars = ['/usr/share/java/asm.jar', '/usr/share/java/asm-tree.jar']
fs = import('fs')
if not javac.found() or not fs.exists(asm_jars[0]) or not fs.exists(asm_jars[1])
  subdir_done()
endif

jdk_headers = fs.parent(fs.parent(
  run_command('realpath', javac.full_path(), check: true).stdout().strip(),
)) / 'include'
jdk_flags = ['-isystem', jdk_headers, '-isystem', jdk_headers / 'linux']
if not cc.has_header('jvmti.h', args: jdk_flags)
  subdir_done()
endif

java_classes = custom_target(
  input: [
    asm_jars,
    'callsight/Agent.java',
    'callsight/Callees.java',
    'callsight/ClassRewriter.java',
    'callsight/Constructors.java',
    'callsight/MethodRewriter.java',
    'callsight/OwnCode.java',
    'callsight/Recorder.java',
    'callsight/Settings.java',
    'java/lang/CallsightHooks.java',
  ],
  output: 'java_classes.bin',
  command: [
    build_java_agent, '@OUTPUT@', '@INPUT@', '--', javac, get_option('werror') ? ['-Werror'] : [],
  ],
)

hooks += {
  'java': static_library(
    'java_hook',
    'agent.c',
    'allocations.c',
    'busy_threads.c',
    'calls.c',
    'changed.c',
    'classes.c',
    'names.c',
    'natives.c',
    'virtual_threads.c',
    custom_target(
      input: java_classes,
      output: 'java_classes.c',
      command: [embed_text, 'java_classes', '@OUTPUT@', '@INPUT@'],
    ),
    c_args: jdk_flags,
    kwargs: hook_options,
  ),
}
