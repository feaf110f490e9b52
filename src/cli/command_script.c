#include <fcntl.h>

#include "cli/analysis.h"
#include "cli/commands.h"
#include "cli/scripting.h"

static struct error *run_script(struct settings *settings, struct selection *selection, int *status)
{
	struct script *script;

	TRY(open_script(settings, false, &script));
	if (script_begin(script))
		script_replay(script, selection);
	return script_close(script, status);
}

// A script writes to standard output itself, so a pager has to take that descriptor's place.
static struct error *run_paged(struct settings *settings, struct selection *selection, int *status)
{
	_cleanup_close_ int original = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	struct output out;

	open_output(settings, &out);
	dup2(out.fd, STDOUT_FILENO);

	struct error *err = run_script(settings, selection, status);

	dup2(original, STDOUT_FILENO);
	return error_first(err, close_output(&out));
}

struct error *command_script(struct settings *settings, int *status)
{
	_cleanup_selection_ struct selection selection = {};
	const char *directory;

	if (!settings->script)
		return error_hint(error_create(ERROR_SORT_KEY, "no script is named"),
				  "write: %s script -S FILE.py, or -S FILE.lua",
				  settings->persona->name);

	// Without --record the operands are the script's, and name no program.
	size_t operands = settings->operands.count;

	settings->operands.count = settings->record_first ? operands : 0;
	TRY(prepare_analysis(settings, &directory, status));
	TRY(selection_init(&selection, directory, &settings->selection));

	struct error *err = run_paged(settings, &selection, status);

	trace_warn_of_gaps(selection.trace);
	return err;
}
