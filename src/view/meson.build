core_sources += files(
  'dump.c',
  'dump/chrome.c',
  'dump/folded.c',
  'dump/formats.c',
  'dump/graphviz.c',
  'dump/mermaid.c',
  'dump/perfetto.c',
  'dump/pprof.c',
  'dump/raw.c',
  'dump/rows.c',
  'dump/speedscope.c',
  'dump/svg.c',
  'dump/values_json.c',
  'fields.c',
  'findings.c',
  'flow.c',
  'flow_events.c',
  'flow_lines.c',
  'format.c',
  'graph.c',
  'graph_lines.c',
  'graph_tasks.c',
  'held_output.c',
  'info.c',
  'page/page.c',
  'probe_format.c',
  'replay.c',
  'replay_fields.c',
  'replay_text.c',
  'report.c',
  'report_columns.c',
  'report_gate.c',
  'report_histogram.c',
  'report_table.c',
  'report_threads.c',
  'tally.c',
  'top.c',
  'top_table.c',
  'tui/dialogs.c',
  'tui/graph_pane.c',
  'tui/pane.c',
  'tui/replay_pane.c',
  'tui/replay_window.c',
  'tui/report_pane.c',
  'tui/scene.c',
  'tui/text_pane.c',
  'tui/tui.c',
)

# ncurses is loaded by the commands that need it, so only its header is used here.
if get_option('tui').allowed() and cc.has_header('curses.h')
  built_features += 'tui'
endif
core_sources += files('tui' in built_features ? 'tui/terminal.c' : 'tui/terminal_absent.c')

foreach name, inputs : {
  'flame_script': ['dump/flame.js'],
  'page_markup': ['page/page.html'],
  'page_style': ['page/page.css'],
  'page_script': [
    'page/model.js', 'page/painter.js', 'page/chart.js', 'page/table.js', 'page/histogram.js',
    'page/page.js',
  ],
}
  core_sources += custom_target(
    input: inputs, output: name + '.c', command: [embed_text, name, '@OUTPUT@', '@INPUT@'],
  )
endforeach
