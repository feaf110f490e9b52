#include "analysis/placement.h"

#include "trace/cursor.h"

// Where a thread is, from this time on.
struct change {
	uint64_t time;
	uint64_t off_before; // in all, up to this time
	uint32_t cpu; // plus one; 0 if it is not known
	bool is_off;
};

struct history {
	bool counts_waits;
	ARRAY(struct change) changes; // the first is at time 0
	size_t current; // the last change that the walk has reached
	ARRAY(uint64_t) starts; // of the calls that the walk has open
};

struct placement {
	ARRAY(struct history) streams;
};

static uint64_t off_until(const struct change *change, uint64_t time)
{
	return change->off_before + (change->is_off ? subtract_or_zero(time, change->time) : 0);
}

// A copy of the last one, to be changed.
static struct change *add_change(struct history *history, uint64_t time)
{
	struct change change = *array_last(&history->changes);

	change.off_before = off_until(&change, time);
	change.time = time;
	array_push(&history->changes, change);
	return array_last(&history->changes);
}

static void take_event(struct history *history, const struct selection *selection,
		       const struct event *event)
{
	const struct catalog *catalog = &selection->trace->catalog;
	enum point_class class = event->kind == EVENT_POINT ?
					 kernel_rules_classify(&selection->rules.kernel, event) :
					 POINT_IS_ORDINARY;

	if (class == POINT_IS_CPU) {
		struct values point = note_values(&catalog->types, event);
		struct value cpu;

		if (values_next(&point, &cpu) && value_is_integral(&cpu))
			add_change(history, event->time)->cpu =
				cpu.natural < CPU_SETSIZE ? cpu.natural + 1 : 0;
		return;
	}

	// Nothing else happens while it is away, so any other event shows that it is back.
	const struct function *opened =
		event_opens(event->kind) ? &catalog->functions.items[event->function] : NULL;
	bool is_off = class == POINT_IS_SCHED_OUT || class == POINT_IS_PREEMPTION ||
		      (opened && opened->kind == FUNCTION_SCHEDULE &&
		       (history->counts_waits || !schedule_is_for_recorder(opened)));

	if (is_off != array_last(&history->changes)->is_off)
		add_change(history, event->time)->is_off = is_off;
}

static void read_history(struct history *history, struct selection *selection, uint32_t stream)
{
	struct stream_cursor cursor;
	struct event batch[512];

	stream_cursor_init(&cursor, selection->trace, stream, 0);
	cursor.chunk.gives_notes = true;
	for (size_t count; (count = stream_cursor_read(&cursor, batch, ARRAY_SIZE(batch)));) {
		for (size_t i = 0; i < count; i++)
			take_event(history, selection, &batch[i]);
	}
	stream_cursor_deinit(&cursor);
}

struct placement *placement_create(struct selection *selection, bool counts_waits)
{
	struct placement *placement = xcalloc(1, sizeof(*placement));

	for (uint32_t stream = 0; stream < selection->trace->catalog.streams.count; stream++) {
		struct history history = { counts_waits };

		array_push(&history.changes, (struct change){});
		if (selection->streams[stream] && trace_has_scheduler(selection->trace))
			read_history(&history, selection, stream);
		array_push(&placement->streams, history);
	}
	return placement;
}

void placement_free(struct placement *placement)
{
	array_for_each(history, &placement->streams) {
		array_free(&history->changes);
		array_free(&history->starts);
	}
	array_free(&placement->streams);
	free(placement);
}

uint64_t placement_off_since(const struct placement *placement, uint32_t stream, uint64_t start)
{
	const struct history *history = &placement->streams.items[stream];
	const struct change *last = array_last(&history->changes), *first = last;

	while (first->time > start)
		first--;
	return subtract_or_zero(last->off_before, off_until(first, start));
}

void placement_follow(struct placement *placement, const struct step *step, bool is_recursive,
		      struct placed *sum)
{
	struct history *history = &placement->streams.items[step->stream];
	const struct change *changes = history->changes.items;
	uint64_t time = step->event->time;

	// A call on a fiber is on this thread only from where it continues.
	if (event_opens(step->event->kind)) {
		array_push(&history->starts,
			   step->event->kind == EVENT_CONTINUE ? time : step->call->start);
		return;
	}

	uint64_t start = history->starts.items[--history->starts.count];

	// A profile counts such a call only by its return.
	if (step->call->kind == EVENT_ATTACH ||
	    (step->call->kind == EVENT_RESUME && step->event->kind != EVENT_EXIT))
		return;
	while (history->current + 1 < history->changes.count &&
	       changes[history->current + 1].time <= time)
		history->current++;

	// The outer call covers all that a recursive one does.
	if (is_recursive)
		return;

	const struct change *last = &changes[history->current], *first = last;

	for (;; first--) {
		if (first->cpu)
			CPU_SET(first->cpu - 1, &sum->cpus);
		if (first->time <= start)
			break;
	}
	sum->off_cpu += subtract_or_zero(off_until(last, time), off_until(first, start));
}
