#include "cli/analysis.h"
#include "cli/commands.h"
#include "view/tui/tui.h"

struct error *command_tui(struct settings *settings, int *status)
{
	_cleanup_selection_ struct selection selection = {};
	struct tui_options options = {
		.fields = settings->fields,
		.sort = settings->report.sort,
		.report = settings->live_report,
		.color = wants_color(settings),
		.count_inherited = settings->persona->uftrace_counts,
		.nest_fibers = settings->persona->nest_fibers,
	};

	TRY(tui_check(&options));
	TRY(open_traces(settings, &selection, NULL, status));
	TRY(tui(&selection, &options));
	trace_warn_of_gaps(selection.trace);
	return NULL;
}
