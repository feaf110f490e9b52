// A forked copy of the recorder writes each numbered snapshot, so the program never waits for the
// disk. It is made at the tick after its cause, when every thread's events up to then have come in.
// Until that tick the ring drops nothing.
#include "record/keep/snapshots.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/log.h"
#include "base/units.h"
#include "record/directory.h"
#include "record/keep/snapshot_line.h"
#include "record/keep/snapshot_triggers.h"
#include "trace/bounds.h"

enum { USUAL_MOST = 10 };

struct snapshot {
	uint32_t number;
	struct ring_mark mark;
	char *cause;
	int asker; // a connection, or -1
	pid_t writer; // 0 until it is forked, and -1 once it has ended
	bool is_of_crash;
};

struct snapshots {
	struct trace_writer *writer;
	const struct home *home;
	const struct record_options *options;
	struct event_source source;
	struct snapshot_triggers triggers;
	int listeners[2]; // under the program's pid, and the recorder's
	ARRAY(struct snapshot) taken; // those that are on disk, or on their way
	uint32_t count; // of all that were ever taken
	uint64_t passed_over;
	bool has_room; // as far as is known until the next tick
	bool failed;
};

struct snapshots *snapshots_create(struct trace_writer *writer, const struct home *home,
				   const struct record_options *options)
{
	struct snapshots *snapshots = xcalloc(1, sizeof(*snapshots));

	*snapshots = (struct snapshots){ writer, home, options, .listeners = { -1, -1 } };
	return snapshots;
}

static void stop_listening(struct snapshots *snapshots)
{
	for (size_t i = 0; i < ARRAY_SIZE(snapshots->listeners); i++) {
		close_pointer(&snapshots->listeners[i]);
		snapshots->listeners[i] = -1;
	}
}

bool snapshots_free(struct snapshots *snapshots)
{
	bool is_whole = !snapshots->failed;

	stop_listening(snapshots);
	snapshot_triggers_deinit(&snapshots->triggers);
	array_for_each(snapshot, &snapshots->taken)
		free(snapshot->cause);
	array_free(&snapshots->taken);
	free(snapshots);
	return is_whole;
}

static uint32_t most_of(const struct snapshots *snapshots)
{
	return snapshots->options->keeping.max_snapshots ?: USUAL_MOST;
}

static char *name_of(const struct snapshot *snapshot)
{
	return xasprintf(SNAPSHOT_PREFIX "%" PRIu32, snapshot->number);
}

// One that has been moved away or deleted leaves room for another.
static bool find_room(struct snapshots *snapshots)
{
	size_t kept = 0;

	if (snapshots->taken.count < most_of(snapshots))
		return true;
	array_for_each(snapshot, &snapshots->taken) {
		_cleanup_free_ char *name = name_of(snapshot);

		if (snapshot->writer >= 0 || faccessat(snapshots->home->fd, name, F_OK, 0) == 0)
			snapshots->taken.items[kept++] = *snapshot;
		else
			free(snapshot->cause);
	}
	snapshots->taken.count = kept;
	return kept < most_of(snapshots);
}

static struct error *no_room(const struct snapshots *snapshots)
{
	return error_hint(error_new("%s holds %" PRIu32 " snapshots, which is the most that it may",
				    snapshots->home->path, most_of(snapshots)),
			  "move or delete some, or record with a larger --max-snapshots");
}

// Takes over `cause` and `asker`.
static void schedule(struct snapshots *snapshots, uint64_t time, char *cause, int asker)
{
	array_push(&snapshots->taken,
		   (struct snapshot){ ++snapshots->count,
				      trace_writer_hold(snapshots->writer, time), cause, asker });
}

// A trigger may fire at every call, so a full directory is looked at only once in a tick.
static bool may_schedule(struct snapshots *snapshots)
{
	snapshots->has_room = snapshots->has_room && find_room(snapshots);
	if (!snapshots->has_room && !snapshots->passed_over++)
		log_as_warning(error_wrap(no_room(snapshots), "no further snapshot is taken"));
	return snapshots->has_room;
}

static void fire(void *context, const struct firing *firing)
{
	struct snapshots *snapshots = context;

	if (may_schedule(snapshots))
		schedule(snapshots, firing->time, firing_describe(firing, snapshots->source.rules),
			 -1);
}

static void see(void *context, const struct catalog *catalog, uint32_t stream,
		const struct event *events, size_t count)
{
	snapshot_triggers_see(&((struct snapshots *)context)->triggers, stream, events, count);
}

// Processes that die together, as at Ctrl-C, share one snapshot.
static void note_crash(void *context, const struct catalog *catalog, pid_t pid, uint64_t time)
{
	struct snapshots *snapshots = context;

	array_for_each(snapshot, &snapshots->taken) {
		if (snapshot->is_of_crash && !snapshot->writer) {
			snapshot->mark.time = time;
			return;
		}
	}
	if (may_schedule(snapshots)) {
		schedule(snapshots, time, xasprintf("process %d died", pid), -1);
		array_last(&snapshots->taken)->is_of_crash = true;
	}
}

static struct error *save(struct snapshots *snapshots, struct ring_mark mark, const char *cause,
			  const struct home *home)
{
	trace_writer_set(snapshots->writer, "snapshot", "%s", cause);
	return trace_writer_save(snapshots->writer, mark, home);
}

// It gets its name when it is whole.
static struct error *save_numbered(struct snapshots *snapshots, const struct snapshot *snapshot,
				   const char *name)
{
	const struct home *parent = snapshots->home;
	_cleanup_free_ char *early = xasprintf("%s.new", name);
	_cleanup_home_ struct home home = {};

	TRY(home_open_new(&home, parent, early));

	struct error *err = save(snapshots, snapshot->mark, snapshot->cause, &home);

	if (!err && renameat(parent->fd, early, parent->fd, name) < 0)
		err = home_error(parent);
	if (err)
		directory_remove_files(parent->fd, early);
	return err;
}

static void answer(struct snapshots *snapshots, const struct snapshot *snapshot, struct error *err)
{
	_cleanup_free_ char *name = name_of(snapshot);
	_cleanup_free_ char *directory = realpath(snapshots->home->path, NULL);
	_cleanup_free_ char *path = xasprintf("%s/%s", directory ?: snapshots->home->path, name);

	if (snapshot->asker >= 0)
		snapshot_line_answer(snapshot->asker, path, err);
	if (err)
		log_as_warning(error_wrap(err, "cannot save snapshot %" PRIu32, snapshot->number));
	else
		log_note("saved %s/%s: %s", snapshots->home->path, name, snapshot->cause);
}

static void start_writer(struct snapshots *snapshots, struct snapshot *snapshot, bool has_ended)
{
	snapshot->writer = fork();
	if (snapshot->writer == 0) {
		_cleanup_free_ char *name = name_of(snapshot);
		sigset_t all;

		// The recorder's handlers would pass a signal on to the program a second time.
		sigfillset(&all);
		sigprocmask(SIG_BLOCK, &all, NULL);
		stop_listening(snapshots);
		if (!has_ended)
			snapshots->source.cut(snapshots->source.context, snapshot->mark.time);
		answer(snapshots, snapshot, save_numbered(snapshots, snapshot, name));
		_exit(0);
	}
	if (snapshot->writer < 0)
		answer(snapshots, snapshot, error_errno("cannot start a process to write it"));
	close_pointer(&snapshot->asker);
}

static void hear_requests(struct snapshots *snapshots, uint64_t time)
{
	for (size_t i = 0; i < ARRAY_SIZE(snapshots->listeners); i++) {
		int asker = snapshot_line_accept(snapshots->listeners[i]);

		if (asker >= 0 && find_room(snapshots)) {
			schedule(snapshots, time, xstrdup("asked for"), asker);
		} else if (asker >= 0) {
			struct error *err = no_room(snapshots);

			snapshot_line_answer(asker, NULL, err);
			error_free(err);
			close(asker);
		}
	}
}

static bool tick(void *context, const struct catalog *catalog, uint64_t time)
{
	struct snapshots *snapshots = context;
	bool is_waiting = false;

	array_for_each(snapshot, &snapshots->taken) {
		if (snapshot->writer > 0 && waitpid(snapshot->writer, NULL, WNOHANG))
			snapshot->writer = -1;
	}
	snapshots->has_room = true;
	// What the asker did before asking has to be in the ring, so this waits for the next tick.
	hear_requests(snapshots, clock_now((clockid_t)catalog_number(catalog, "clock")));
	array_for_each(snapshot, &snapshots->taken) {
		if (!snapshot->writer && snapshot->mark.time <= time)
			start_writer(snapshots, snapshot, false);
		is_waiting |= !snapshot->writer;
	}
	if (!is_waiting)
		trace_writer_release(snapshots->writer);
	return true;
}

static void begin(void *context, const struct catalog *catalog, pid_t pid)
{
	struct snapshots *snapshots = context;

	snapshots->has_room = true;
	snapshots->listeners[0] = snapshot_line_listen(pid);
	if (snapshots->listeners[0] < 0)
		log_as_warning(
			error_hint(error_errno("`snapshot %d` will not reach this recording", pid),
				   "give it the recorder's pid, %d", getpid()));
	snapshots->listeners[1] = snapshot_line_listen(getpid());
}

static const char *describe_end(const struct catalog *catalog)
{
	if (!catalog_text(catalog, "exit_status"))
		return "the recording ended";
	return WIFSIGNALED((int)catalog_number(catalog, "exit_status")) ? "the program was killed" :
									  "the program exited";
}

static void finish(void *context, const struct catalog *catalog)
{
	struct snapshots *snapshots = context;
	struct ring_mark end = trace_writer_hold(snapshots->writer, UINT64_MAX);

	stop_listening(snapshots);
	array_for_each(snapshot, &snapshots->taken) {
		bool is_in_last = snapshot->is_of_crash &&
				  end.offset - snapshot->mark.offset <
					  snapshots->options->keeping.ring_size / 2;

		if (!snapshot->writer && !is_in_last)
			start_writer(snapshots, snapshot, true);
	}

	struct error *err = save(snapshots, end, describe_end(catalog), snapshots->home);

	snapshots->failed = err;
	if (err)
		log_as_warning(error_wrap(err, "cannot save the ring"));
	array_for_each(snapshot, &snapshots->taken) {
		while (snapshot->writer > 0 && waitpid(snapshot->writer, NULL, 0) < 0 &&
		       errno == EINTR)
			continue;
	}
	if (snapshots->passed_over > 1)
		log_warning("%" PRIu64 " snapshots were not taken, for want of room",
			    snapshots->passed_over);
}

struct trace_observer snapshots_observer(struct snapshots *snapshots, struct event_source source)
{
	const struct filters *filters = source.rules->filters;
	bool has_triggers = (filters->actions & ACTION_SNAPSHOT) || filters->options.may_change;

	snapshots->source = source;
	snapshots->triggers = (struct snapshot_triggers){ source.rules, fire, snapshots };
	return (struct trace_observer){ .see = has_triggers ? see : NULL,
					.context = snapshots,
					.begin = begin,
					.tick = tick,
					.crash = note_crash,
					.finish = finish };
}
