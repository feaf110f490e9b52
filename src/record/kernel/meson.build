core_sources += files(
  'breakpoints.c',
  'events.c',
  'feed.c',
  'feed_probes.c',
  'feed_setup.c',
  'graph.c',
  'guardian.c',
  'listing.c',
  'probes.c',
  'rings.c',
  'router.c',
  'samples.c',
  'waits.c',
)
core_sources += files('kernel' in built_features ? 'tracefs.c' : 'tracefs_absent.c')
