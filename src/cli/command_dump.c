#include "base/text.h"
#include "cli/analysis.h"
#include "cli/commands.h"

static struct error *check_combination(const struct settings *settings,
				       const struct dump_format *format)
{
	if (format->is_binary && !destination_file(settings) && isatty(STDOUT_FILENO))
		return error_hint(error_usage("--format=%s is binary, and the output is a terminal",
					      format->name),
				  "add -o FILE");
	if (settings->dump.sample_time && !text_equal(format->name, "flame-graph") &&
	    !settings->persona->lenient)
		return error_hint(error_usage("--format=%s has no use for --sample-time",
					      format->name),
				  "leave it out, or write --format=flame-graph");
	return NULL;
}

struct error *command_dump(struct settings *settings, int *status)
{
	_cleanup_selection_ struct selection selection = {};
	const struct dump_format *format;
	struct output out;

	settings->dump.program_name = settings->persona->name;
	settings->dump.hexadecimal = settings->verbosity;
	settings->dump.unix_times = settings->persona->unix_times;
	settings->dump.nest_fibers = settings->persona->nest_fibers;
	TRY(dump_format_find(settings->format, settings->output_file, &format));
	TRY(check_combination(settings, format));
	settings->selection.takes_summary = format->is_of_tree;
	TRY(open_traces(settings, &selection, NULL, status));
	TRY(open_destination(settings, selection.trace, &out));
	dump_trace(&selection, format, &settings->dump, &out);
	return finish_analysis(NULL, &selection, NULL, &out);
}
