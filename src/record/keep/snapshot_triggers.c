#include "record/keep/snapshot_triggers.h"

#include "base/units.h"

struct watched_call {
	int64_t depth; // around it
	uint64_t start;
	uint32_t function;
};

// Depths are only compared, so it does no harm that the agent can start the counting in a call.
struct watched_stream {
	int64_t depth;
	ARRAY(struct watched_call) calls;
};

void snapshot_triggers_deinit(struct snapshot_triggers *triggers)
{
	array_for_each(stream, &triggers->streams)
		array_free(&stream->calls);
	array_free(&triggers->streams);
}

// On a fiber, each stretch between two switches is timed by itself.
static void open_call(struct snapshot_triggers *triggers, uint32_t stream,
		      const struct event *event, int64_t depth)
{
	if (triggers->rules->treatments.items[event->function].action.flags & ACTION_SLOWER)
		array_push(&triggers->streams.items[stream].calls,
			   (struct watched_call){ depth, event->time, event->function });
	else if (event->kind == EVENT_ENTRY)
		triggers->fire(triggers->context,
			       &(struct firing){ stream, event->function, event->time });
}

// A call that is cut ends with its thread, and the ring is saved when a process dies.
static void close_call(struct snapshot_triggers *triggers, uint32_t stream,
		       const struct event *event)
{
	struct watched_stream *watched = &triggers->streams.items[stream];
	struct watched_call call = watched->calls.items[--watched->calls.count];
	uint64_t duration = event->time - call.start;

	if (event->kind != EVENT_CUT &&
	    duration >= triggers->rules->treatments.items[call.function].slower)
		triggers->fire(triggers->context,
			       &(struct firing){ stream, call.function, event->time, duration });
}

static int64_t depth_of_innermost(const struct watched_stream *watched)
{
	return watched->calls.count ? array_last(&watched->calls)->depth : INT64_MIN;
}

void snapshot_triggers_see(struct snapshot_triggers *triggers, uint32_t stream,
			   const struct event *events, size_t count)
{
	if (!(triggers->rules->filters->actions & ACTION_SNAPSHOT))
		return;
	array_extend(&triggers->streams, stream + 1UL);

	const struct treatment *treatments = triggers->rules->treatments.items;
	struct watched_stream *watched = &triggers->streams.items[stream];
	int64_t depth = watched->depth, innermost = depth_of_innermost(watched);

	// Whether an entry or an exit comes next is hard to predict, so nothing branches on it.
	for (const struct event *event = events; event < events + count; event++) {
		uint32_t opens = event_opens(event->kind), function = event->function & -opens;

		depth += (int64_t)opens - event_closes(event->kind);
		if (likely(!(treatments[function].action.flags & ACTION_SNAPSHOT) &&
			   depth != innermost))
			continue;
		if (opens)
			open_call(triggers, stream, event, depth - 1);
		else
			close_call(triggers, stream, event);
		innermost = depth_of_innermost(watched);
	}
	watched->depth = depth;
}

char *firing_describe(const struct firing *firing, const struct sieve_rules *rules)
{
	_cleanup_free_ char *name = demangle(rules->catalog->functions.items[firing->function].name,
					     rules->filters->options.demangle);
	int32_t tid = rules->catalog->streams.items[firing->stream].tid;

	if (!firing->duration)
		return xasprintf("%s was called in thread %d", name, tid);
	return xasprintf("%s took %.3f ms in thread %d", name, (double)firing->duration / NS_PER_MS,
			 tid);
}
