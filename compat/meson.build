# The command's other names, in a directory of their own that users can put on PATH.
names = ['uftrace', 'ucalls', 'uflow', 'uobjnew']
foreach language : ['java', 'perl', 'php', 'python', 'ruby', 'tcl']
  names += [language + 'calls', language + 'flow']
endforeach
foreach language : ['c', 'java', 'ruby', 'tcl']
  names += language + 'objnew'
endforeach

foreach name : names
  custom_target(
    name,
    output: name,
    command: ['ln', '-sf', '../callsight', '@OUTPUT@'],
    depends: callsight,
    build_by_default: true,
  )
endforeach
