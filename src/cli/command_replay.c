#include "cli/commands.h"

struct error *command_replay(struct settings *settings, int *status)
{
	_cleanup_selection_ struct selection selection = {};
	const char *directory;
	struct output out;

	settings->replay.fields = settings->fields;
	settings->selection.cosmetic = true;
	TRY(replay_check(&settings->replay));
	TRY(prepare_analysis(settings, &directory, status));
	TRY(selection_init(&selection, directory, &settings->selection));
	open_output(settings, &out);

	struct error *err = replay(&selection, &settings->replay, &out);

	err = error_first(err, close_output(&out));
	trace_warn_of_gaps(selection.trace);
	return err;
}
