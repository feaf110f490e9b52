# The command's other names, in a directory of their own that users can put on PATH.
foreach name : ['uftrace']
  custom_target(
    name,
    output: name,
    command: ['ln', '-sf', '../callsight', '@OUTPUT@'],
    depends: callsight,
    build_by_default: true,
  )
endforeach
