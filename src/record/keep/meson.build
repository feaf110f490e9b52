core_sources += files(
  'keeper.c',
  'snapshot_line.c',
  'snapshot_triggers.c',
  'snapshots.c',
  'summary_file.c',
)
