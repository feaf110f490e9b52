#include "cli/streaming.h"

#include <errno.h>
#include <signal.h>

#include "analysis/follower.h"
#include "base/units.h"
#include "cli/analysis.h"
#include "cli/recording.h"

#define POLL_PAUSE (15 * NS_PER_MS)
// How long --follow waits for a recorder that was started just before it to make its trace.
#define START_PATIENCE (2 * NS_PER_SECOND)

DEFINE_CLEANUP(struct selection *, selection_deinit)

struct streaming {
	struct selection selection;
	struct feed *feed;
	struct output out;
	struct replay_printer *printer;
	struct catalog own_catalog; // the selection's, while that borrows the recorder's
	pid_t program; // 0 if it was not started here
};

static struct error *check(const struct settings *settings, const char *option)
{
	const char *other = settings->replay.fold    ? "--fold" :
			    settings->replay.slowest ? "--slowest" :
			    settings->live_report    ? "--report" :
						       NULL;

	if (other)
		return error_hint(error_usage("%s and %s cannot go together", option, other),
				  "%s needs calls that are yet to come; leave one out", other);
	return replay_check(&settings->replay);
}

// A pager would hold lines back, and fight the program for the terminal.
static struct error *open_printer(struct settings *settings, struct streaming *streaming)
{
	settings->no_pager = true;
	TRY(open_destination(settings, streaming->selection.trace, &streaming->out));
	streaming->feed = feed_create(&streaming->selection);
	streaming->printer =
		replay_begin(&streaming->selection, &settings->replay, &streaming->out);
	return NULL;
}

static void print_until(struct streaming *streaming, uint64_t time)
{
	replay_continue(streaming->printer, feed_release(streaming->feed, time));
	if (feed_count(streaming->feed) >= FEED_LIMIT)
		replay_continue(streaming->printer, feed_release(streaming->feed, UINT64_MAX));
}

static void close_printer(struct streaming *streaming)
{
	print_until(streaming, UINT64_MAX);
	replay_end(take_ptr(streaming->printer));
	feed_free(streaming->feed);
}

static struct streaming *with_catalog(void *context, const struct catalog *catalog)
{
	struct streaming *streaming = context;

	streaming->selection.trace->catalog = *catalog;
	selection_grow(&streaming->selection);
	return streaming;
}

static void note_program(void *context, const struct catalog *catalog, pid_t pid)
{
	struct streaming *streaming = context;

	streaming->program = streaming->program ? pid : 0;
}

static void see(void *context, const struct catalog *catalog, uint32_t stream,
		const struct event *events, size_t count)
{
	struct streaming *streaming = context;

	if (streaming->out.failure)
		return;
	feed_add(streaming->feed, stream, events, count);
	if (feed_count(streaming->feed) >= FEED_LIMIT)
		print_until(with_catalog(context, catalog), UINT64_MAX);
}

// As in any pipeline, the program ends when its reader has left.
static bool tick(void *context, const struct catalog *catalog, uint64_t time)
{
	struct streaming *streaming = with_catalog(context, catalog);

	print_until(streaming, time);
	if (streaming->out.failure == EPIPE && streaming->program)
		kill(streaming->program, SIGTERM);
	return !streaming->out.failure;
}

static void finish(void *context, const struct catalog *catalog)
{
	struct streaming *streaming = with_catalog(context, catalog);

	close_printer(streaming);
	streaming->selection.trace->catalog = streaming->own_catalog;
}

struct error *stream_live(struct settings *settings, const struct filter_options *early,
			  struct selection_options late, int *status)
{
	struct streaming streaming = { .program = !settings->record.attach.pid };
	_cleanup_(selection_deinit_pointer) struct selection *selection = &streaming.selection;
	struct sigaction inherited;

	TRY(check(settings, "--stream"));
	if (settings->record.keep_pid)
		return error_hint(error_usage("--stream and --keep-pid cannot go together"),
				  "record with --keep-pid, and use replay --follow");
	late.grows = late.quiet = true;
	TRY(selection_init(selection, NULL, &late));
	streaming.own_catalog = selection->trace->catalog;
	// The program is to get SIGPIPE as we were given it.
	sigaction(SIGPIPE, NULL, &inherited);
	TRY(open_printer(settings, &streaming));
	sigaction(SIGPIPE, &inherited, NULL);

	struct trace_observer given = settings->record.observer;

	settings->record.observer =
		(struct trace_observer){ see,  &streaming,	 note_program,
					 tick, .finish = finish, .next = &given };

	struct error *err = record_operands(
		settings, settings->record_first ? settings_directory(settings) : NULL, early,
		status);

	settings->record.observer = given;
	signal(SIGPIPE, SIG_IGN);
	if (streaming.printer) {
		output_abandon(&streaming.out);
		close_printer(&streaming);
	}
	return error_first(err, close_output(&streaming.out));
}

static void pause_briefly(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = POLL_PAUSE }, NULL);
}

static struct error *follow(struct streaming *streaming)
{
	_cleanup_(follower_deinit) struct follower follower = { &streaming->selection,
								streaming->feed };

	while (!follower.has_ended && !streaming->out.failure) {
		if (follower.has_caught_up)
			pause_briefly();
		TRY(follower_read(&follower));
		print_until(streaming, follower.settled);
	}
	return NULL;
}

struct error *follow_trace(struct settings *settings, int *status)
{
	struct streaming streaming = {};
	_cleanup_(selection_deinit_pointer) struct selection *selection = &streaming.selection;
	uint64_t give_up = clock_now(CLOCK_MONOTONIC) + START_PATIENCE;
	const char *directory;

	TRY(check(settings, "--follow"));
	if (settings->record_first)
		return error_hint(error_usage("--follow and --record cannot go together"),
				  "write: live --stream --record PROGRAM");
	TRY(prepare_analysis(settings, &directory, status));
	while (!is_trace(directory) && !is_uftrace_directory(directory) &&
	       clock_now(CLOCK_MONOTONIC) < give_up)
		pause_briefly();
	// What a pattern is to match may not have been loaded yet.
	settings->selection.grows = settings->selection.quiet = true;
	TRY(selection_init(selection, directory, &settings->selection));
	if (!selection->trace->is_live) {
		selection_deinit(selection);
		settings->selection.grows = settings->selection.quiet = false;
		TRY(selection_init(selection, directory, &settings->selection));
		TRY(open_destination(settings, selection->trace, &streaming.out));
		return finish_analysis(replay(selection, &settings->replay, &streaming.out),
				       selection, NULL, &streaming.out);
	}
	if (selection->filters.actions & ACTIONS_SWITCHING)
		return error_hint(
			error_usage("--follow has no use for trace_on, trace_off or finish"),
			"give that trigger to record");
	TRY(open_printer(settings, &streaming));

	struct error *err = follow(&streaming);

	close_printer(&streaming);
	sieve_rules_warn_unmatched(&selection->rules);
	if (streaming.out.failure)
		return error_first(err, close_output(&streaming.out));
	return finish_analysis(err, selection, NULL, &streaming.out);
}
