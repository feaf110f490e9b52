#include "cli/analysis.h"
#include "cli/commands.h"
#include "cli/streaming.h"

struct error *command_replay(struct settings *settings, int *status)
{
	_cleanup_selection_ struct selection selection = {};
	struct output out;

	settings->replay.fields = settings->fields;
	settings->selection.cosmetic = true;
	if (settings->streams)
		return follow_trace(settings, status);
	if (settings->replay.slowest)
		settings->replay.function = take_function_operand(settings);
	if (settings->replay.slowest && !settings->replay.function)
		return error_hint(
			error_usage(
				"--slowest needs a function, and a trace that is already recorded"),
			"write: replay --slowest %u FUNC", settings->replay.slowest);
	TRY(replay_check(&settings->replay));
	TRY(open_traces(settings, &selection, NULL, status));
	TRY(open_destination(settings, selection.trace, &out));
	return finish_analysis(replay(&selection, &settings->replay, &out), &selection, NULL, &out);
}
