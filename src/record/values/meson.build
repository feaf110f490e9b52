core_sources += files(
  'annotator.c',
  'callsites.c',
  'captures.c',
  'extraction.c',
  'extraction_compile.c',
  'library_constants.c',
  'library_values.c',
  'method_values.c',
  'pointers.c',
  'points.c',
  'wanted.c',
)
