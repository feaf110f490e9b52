#include <signal.h>

#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/recording.h"

struct error *command_top(struct settings *settings, int *status)
{
	struct top_options options = settings->top;
	struct output out;
	struct top *top;

	if (settings->directory)
		return error_hint(error_usage("top keeps no trace, so it has no use for -d"),
				  "`record --summary` keeps the same numbers");
	options.fields = settings->fields;
	options.sort = settings->report.sort;
	options.demangle = settings->selection.filters.demangle;
	options.owns_program = !settings->record.attach.pid;
	// A sleep is known only when it ends, and would be charged to two intervals.
	settings->selection.kernel.no_sched |= !settings->record.kernel.events.count;
	output_init(&out, STDOUT_FILENO, wants_color(settings));

	struct error *err = top_create(&options, &out, &top);

	if (!err) {
		settings->record.observer = top_observer(top);
		settings->record.keeping.reuses_streams = true;
		err = record_operands(settings, NULL, &settings->selection.filters, status);
		// Only now, as the program would have inherited this.
		signal(SIGPIPE, SIG_IGN);
		top_free(top);
	}
	return error_first(err, close_output(&out));
}
