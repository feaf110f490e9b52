#include "record/attach/tracks.h"

#include <stdio.h>

#include "record/procfs.h"
#include "record/tasks.h"
#include "trace/bounds.h"

enum { BATCH_EVENTS = 4096, SPARE_TRACKS = 256 };

struct open_call {
	uint32_t function;
	uint32_t depth;
};

// The calls that the trace has open on one stack. The probes' depths may have gaps, where events
// were lost.
struct open_calls {
	ARRAY_FIELDS(struct open_call);
};

struct fiber {
	uint64_t id;
	struct open_calls calls;
};

struct track {
	struct stream_writer writer;
	struct sieve sieve;
	struct events events;
	struct open_calls own;
	struct fiber *fiber; // that it runs on, or NULL
	uint32_t tid;
	uint64_t time; // of its last event
	bool is_switching; // that event was its last on this stack
};

static void track_free(struct track *track)
{
	sieve_deinit(&track->sieve);
	array_free(&track->events);
	array_free(&track->own);
	free(track);
}

void tracks_deinit(struct tracks *tracks)
{
	array_for_each(track, &tracks->all)
		track_free(*track);
	map_for_each(entry, &tracks->fibers) {
		array_free(&((struct fiber *)entry->value)->calls);
		free((struct fiber *)entry->value);
	}
	array_free(&tracks->all);
	array_free(&tracks->passed);
	map_deinit(&tracks->by_thread);
	map_deinit(&tracks->fibers);
	probe_names_deinit(&tracks->names);
}

static struct track *track_of(struct tracks *tracks, uint32_t tid, uint64_t time)
{
	const struct target *target = &tracks->names.session->target;
	struct track *track = (struct track *)map_get(&tracks->by_thread, tid);

	if (track)
		return track;

	struct stream stream = { target->pid, (int32_t)tid, target->parent, 1, 0, time };
	_cleanup_free_ char *name = thread_name(target->pid, (pid_t)tid);

	snprintf(stream.name, sizeof(stream.name), "%.15s", name ?: target->command);
	tasks_add_stream(tracks->writer, &stream);
	track = xcalloc(1, sizeof(*track));
	track->tid = tid;
	track->writer.stream = trace_writer_add_stream(tracks->writer, &stream);
	sieve_init(&track->sieve, tracks->rules);
	map_set(&tracks->by_thread, tid, (uintptr_t)track);
	array_push(&tracks->all, track);
	return track;
}

static uint32_t function_of(struct tracks *tracks, uint64_t key)
{
	struct probe_name *name = probe_names_find(&tracks->names, key);

	if (!name->id) {
		// With no class, the dot would only be in the way of a filter.
		struct function method = { name->text + (name->method == 1),
					   .module = tracks->module, .kind = FUNCTION_METHOD };

		name->id = trace_writer_add_function(tracks->writer, &method);
		sieve_rules_update(tracks->rules);
	}
	return name->id;
}

static void add(struct track *track, uint32_t kind, uint32_t function, uint64_t value)
{
	array_push(&track->events, (struct event){ .time = track->time,
						   .value = value,
						   .function = function,
						   .kind = kind });
}

static struct open_calls *current_calls(struct track *track)
{
	return track->fiber ? &track->fiber->calls : &track->own;
}

static void close_from(struct track *track, uint32_t depth, uint32_t kind)
{
	struct open_calls *calls = current_calls(track);

	for (; calls->count && array_last(calls)->depth >= depth; calls->count--)
		add(track, kind, 0, 0);
}

static void close_all(struct track *track, uint32_t kind)
{
	if (track->fiber) {
		close_from(track, 0, kind);
		add(track, kind, 0, 0);
		track->fiber = NULL;
	}
	close_from(track, 0, kind);
}

static struct fiber *fiber_at(struct tracks *tracks, uint64_t address)
{
	struct fiber *fiber = (struct fiber *)map_get(&tracks->fibers, address);

	if (!fiber && address) {
		if (!tracks->fibers.count)
			trace_writer_set(tracks->writer, "fibers", "1");
		fiber = xcalloc(1, sizeof(*fiber));
		map_set(&tracks->fibers, address, (uintptr_t)fiber);
		fiber->id = tracks->fibers.count;
	}
	return fiber;
}

static void switch_to(struct track *track, struct fiber *fiber)
{
	for (size_t i = 0; track->fiber && i <= track->fiber->calls.count; i++)
		add(track, EVENT_PAUSE, 0, 0);
	track->fiber = fiber;
	if (!fiber)
		return;
	add(track, EVENT_ATTACH, 0, fiber->id);
	array_for_each(call, &fiber->calls)
		add(track, EVENT_CONTINUE, call->function, 0);
}

static void write_first_events(struct tracks *tracks, struct track *track, size_t count)
{
	struct events *passed = &tracks->passed;

	passed->count = 0;
	sieve_process(&track->sieve, track->events.items, count, passed);
	trace_writer_append(tracks->writer, &track->writer, passed->items, passed->count);
	observers_call(&tracks->observer, see, trace_writer_catalog(tracks->writer),
		       track->writer.stream, passed->items, passed->count);
	track->events.count -= count;
	if (track->events.count)
		memmove(track->events.items, track->events.items + count,
			track->events.count * sizeof(struct event));
}

static void write_track(struct tracks *tracks, struct track *track)
{
	write_first_events(tracks, track, track->events.count);
}

static void write_all_but_tails(struct tracks *tracks)
{
	size_t tail = trace_writer_tail_events(tracks->writer, tracks->all.count);

	array_for_each(track, &tracks->all) {
		if (tail && (*track)->events.count > tail)
			write_first_events(tracks, *track, (*track)->events.count - tail);
	}
}

static void take_call(struct tracks *tracks, struct track *track, const struct flow_event *event)
{
	struct open_calls *calls = current_calls(track);

	if (event->kind == FLOW_ENTRY) {
		uint32_t function = function_of(tracks, event->key);

		close_from(track, event->depth, EVENT_LEAVE);
		array_push(calls, (struct open_call){ function, event->depth });
		add(track, EVENT_ENTRY, function, 0);
		tracks->has_calls = true;
	} else if (event->kind == FLOW_RETURN || event->kind == FLOW_UNSEEN_END) {
		close_from(track, event->depth + 1, EVENT_LEAVE);
		close_from(track, event->depth,
			   event->kind == FLOW_RETURN ? EVENT_EXIT : EVENT_LEAVE);
	}
}

void tracks_take(struct tracks *tracks, const struct flow_event *event)
{
	if (!tracks->rules->origin) {
		sieve_rules_set_origin(tracks->rules, event->time);
		trace_writer_set(tracks->writer, "origin", "%llu", event->time);
	}

	struct track *track = track_of(tracks, event->tid, event->time);
	struct fiber *fiber = fiber_at(tracks, event->fiber);

	if (event->lost) {
		track->time = track->time ?: event->time;
		close_all(track, EVENT_LEAVE);
		add(track, EVENT_LOST, 0, 0);
		track->time = event->time;
		add(track, EVENT_LOST, 0, event->lost);
	}
	if (!track->is_switching)
		track->time = event->time;
	if (fiber != track->fiber)
		switch_to(track, fiber);
	track->time = event->time;
	track->is_switching = event->kind == FLOW_SWITCH;
	take_call(tracks, track, event);
	if (track->events.count >= BATCH_EVENTS)
		write_track(tracks, track);
}

static void end_stream(struct tracks *tracks, struct track *track)
{
	observers_call(&tracks->observer, end_stream, trace_writer_catalog(tracks->writer),
		       track->writer.stream);
	trace_writer_end_stream(tracks->writer, &track->writer);
}

// No probe says that a thread has ended. One with calls open may still have events on their way.
static void drop_ended_threads(struct tracks *tracks)
{
	pid_t pid = tracks->names.session->target.pid;

	tracks->kept = 0;
	array_for_each(each, &tracks->all) {
		struct track *track = *each;

		if (track->own.count || track->fiber || (pid_t)track->tid == pid ||
		    thread_is_alive(pid, (pid_t)track->tid)) {
			tracks->all.items[tracks->kept++] = track;
			continue;
		}
		end_stream(tracks, track);
		map_remove(&tracks->by_thread, track->tid);
		track_free(track);
	}
	tracks->all.count = tracks->kept;
}

void tracks_flush(struct tracks *tracks)
{
	write_all_but_tails(tracks);
	array_for_each(track, &tracks->all) {
		if ((*track)->events.count)
			write_track(tracks, *track);
	}
	if (tracks->all.count > 2 * tracks->kept + SPARE_TRACKS)
		drop_ended_threads(tracks);
}

void tracks_finish(struct tracks *tracks, uint64_t time)
{
	const struct probe_session *session = tracks->names.session;

	track_of(tracks, session->target.pid, session->started);
	write_all_but_tails(tracks);
	array_for_each(each, &tracks->all) {
		struct track *track = *each;

		track->time = MAX(track->time, time);
		close_all(track, EVENT_CUT);
		write_track(tracks, track);
		end_stream(tracks, track);
	}
}
