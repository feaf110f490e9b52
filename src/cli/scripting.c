#include "cli/scripting.h"

#include <fcntl.h>
#include <signal.h>

struct error *open_script(const struct settings *settings, bool recording, struct script **ret)
{
	return script_open(
		&(struct script_options){
			.path = settings->script,
			.recording = recording,
			.version = settings->persona->version,
			.commands = settings->operands.items,
			.match = settings->selection.filters.match,
			.demangle = settings->selection.filters.demangle,
			.notes = settings->selection.notes,
			.outer_kernel_calls = settings->selection.kernel.full,
			.outlives_errors = settings->persona->lenient,
			.nest_fibers = settings->persona->nest_fibers,
		},
		ret);
}

// A script shares our process, and may change its directory. That must move neither the program
// nor the trace, so each of the two sides has a current directory of its own.
struct companion {
	struct script *script;
	int other_directory; // that of the side that is not running
};

static int open_current_directory(void)
{
	return open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static void swap_directories(struct companion *companion)
{
	int current = open_current_directory();

	if (current < 0)
		return;
	if (fchdir(companion->other_directory) < 0) {
		close(current);
		return;
	}
	close(companion->other_directory);
	companion->other_directory = current;
}

static void companion_deinit(struct companion *companion)
{
	if (companion->other_directory >= 0)
		close(companion->other_directory);
}

static void follow(void *context, const struct catalog *catalog, uint32_t stream,
		   const struct event *events, size_t count)
{
	struct companion *companion = context;

	swap_directories(companion);
	script_follow(companion->script, catalog, stream, events, count);
	swap_directories(companion);
}

struct error *record_with_script(const struct settings *settings, struct record_options *options,
				 struct record_result *result, int *script_status)
{
	_cleanup_(companion_deinit) struct companion companion = { NULL, open_current_directory() };
	struct error *err = NULL;

	TRY(open_script(settings, true, &companion.script));

	struct trace_observer others = options->observer;
	bool began = script_begin(companion.script);

	swap_directories(&companion);
	options->observer = (struct trace_observer){ follow, &companion, .next = &others };
	if (began)
		err = record(options, result);

	// Only now, as the program would have inherited this.
	signal(SIGPIPE, SIG_IGN);
	swap_directories(&companion);

	struct error *failure = script_close(companion.script, script_status);

	swap_directories(&companion);
	if (failure && failure->kind == ERROR_CLOSED_PIPE)
		error_free(take_ptr(failure));
	if (!began && !failure)
		failure = error_hint(error_new("the script ended before the program was run"),
				     "to record without it, leave out -S");
	else if (began && failure && !err)
		failure = error_hint(failure, "this did not stop the recording");
	return error_first(err, failure);
}
