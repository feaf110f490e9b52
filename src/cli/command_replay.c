#include "cli/commands.h"

struct error *command_replay(struct settings *settings, int *status)
{
	_cleanup_selection_ struct selection selection = {};
	struct output out;

	settings->replay.fields = settings->fields;
	settings->selection.cosmetic = true;
	TRY(replay_check(&settings->replay));
	TRY(open_traces(settings, &selection, NULL, status));
	TRY(open_destination(settings, selection.trace, &out));
	return finish_analysis(replay(&selection, &settings->replay, &out), &selection, NULL, &out);
}
