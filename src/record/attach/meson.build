core_sources += files(
  'java_socket.c',
  'probed.c',
  'tracks.c',
  'visit.c',
  'way_interpreter.c',
  'way_java.c',
  'way_native.c',
  'ways.c',
)
