core_sources += files(
  'actions.c',
  'blame.c',
  'controls.c',
  'filters.c',
  'locations.c',
  'matching.c',
  'pattern.c',
  'rule.c',
  'value_spec.c',
)
