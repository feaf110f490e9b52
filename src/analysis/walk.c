#include "analysis/walk.h"

#include "trace/cursor.h"

enum { BATCH = 256 };

// A stream that has begun and not ended.
struct lane {
	struct stream_cursor cursor;
	struct sieve sieve;
	struct message_range messages;
	struct events merged; // a batch with its messages
	struct events ready;
	size_t next; // in `ready`
	struct call_stack stack;
	size_t fiber_depth;
	size_t fed_depth; // before the filters
};

struct waiting_stream {
	uint64_t first_time;
	uint32_t stream;
};

struct walk {
	struct selection *selection;
	bool gives_values, gives_points;
	uint64_t from;
	ARRAY(struct waiting_stream) waiting; // latest first
	ARRAY(struct lane *) heap; // by the time of the next event
	uint64_t quiet_until; // no other stream has an event before this
	bool is_fed;
	struct map fed; // its lanes, by stream
	struct suspended_calls suspended;
};

static int compare_waiting(const void *left, const void *right)
{
	const struct waiting_stream *a = left, *b = right;

	return compare_values(b->first_time, a->first_time) ?: compare_values(b->stream, a->stream);
}

static void add_stream(struct walk *walk, uint32_t stream)
{
	const struct stream_extent *extent = &walk->selection->trace->extents[stream];

	if (walk->selection->streams[stream] && extent->chunks)
		array_push(&walk->waiting, (struct waiting_stream){ extent->first_time, stream });
}

static struct walk *with_notes(struct walk *walk)
{
	walk->gives_values = !walk->selection->notes.no_values;
	walk->gives_points = !walk->selection->notes.no_points;
	return walk;
}

struct walk *walk_create(struct selection *selection)
{
	struct walk *walk = xcalloc(1, sizeof(*walk));

	walk->selection = selection;
	for (uint32_t i = 0; i < selection->trace->catalog.streams.count; i++)
		add_stream(walk, i);
	array_sort(&walk->waiting, compare_waiting);
	return walk;
}

struct walk *walk_create_with_notes(struct selection *selection)
{
	return with_notes(walk_create(selection));
}

struct walk *walk_create_part(struct selection *selection, const uint32_t *streams, size_t count,
			      uint64_t from)
{
	struct walk *walk = xcalloc(1, sizeof(*walk));

	walk->selection = selection;
	walk->from = from;
	for (size_t i = 0; i < count; i++)
		add_stream(walk, streams[i]);
	array_sort(&walk->waiting, compare_waiting);
	return with_notes(walk);
}

struct walk *walk_create_fed(struct selection *selection)
{
	struct walk *walk = xcalloc(1, sizeof(*walk));

	walk->selection = selection;
	walk->is_fed = true;
	return with_notes(walk);
}

static void lane_free(struct lane *lane)
{
	stream_cursor_deinit(&lane->cursor);
	sieve_deinit(&lane->sieve);
	array_free(&lane->merged);
	array_free(&lane->ready);
	array_free(&lane->stack);
	free(lane);
}

void walk_free(struct walk *walk)
{
	for (size_t i = 0; !walk->is_fed && i < walk->heap.count; i++)
		lane_free(walk->heap.items[i]);
	map_for_each(entry, &walk->fed)
		lane_free((struct lane *)entry->value);
	map_deinit(&walk->fed);
	suspended_calls_deinit(&walk->suspended);
	array_free(&walk->heap);
	array_free(&walk->waiting);
	free(walk);
}

// False when the stream has no more events.
static bool lane_sift(struct lane *lane, const struct selection *selection, struct event *batch)
{
	size_t count = stream_cursor_read(&lane->cursor, batch, BATCH);

	if (unlikely(lane->messages.next < lane->messages.end)) {
		messages_merge(&selection->messages, &lane->messages, batch, count, &lane->merged);
		batch = lane->merged.items;
		count = lane->merged.count;
	}
	sieve_process(&lane->sieve, batch, count, &lane->ready);
	return count;
}

// Likewise.
static bool lane_refill(struct lane *lane, const struct selection *selection)
{
	struct event batch[BATCH];

	lane->next = lane->ready.count = 0;
	if (!selection->sieved && !lane->messages.end) {
		array_reserve(&lane->ready, BATCH);
		lane->ready.count = stream_cursor_read(&lane->cursor, lane->ready.items, BATCH);
		return lane->ready.count;
	}
	while (!lane->ready.count && !lane->sieve.ended && lane_sift(lane, selection, batch))
		;
	return lane->ready.count;
}

static uint64_t next_time(const struct lane *lane)
{
	return lane->ready.items[lane->next].time;
}

static bool comes_first(const struct lane *a, const struct lane *b)
{
	return next_time(a) != next_time(b) ? next_time(a) < next_time(b) :
					      a->cursor.stream < b->cursor.stream;
}

static void sink_root(struct walk *walk)
{
	struct lane **heap = walk->heap.items;

	for (size_t at = 0, child; (child = 2 * at + 1) < walk->heap.count; at = child) {
		if (child + 1 < walk->heap.count && comes_first(heap[child + 1], heap[child]))
			child++;
		if (!comes_first(heap[child], heap[at]))
			return;

		struct lane *lower = heap[at];

		heap[at] = heap[child];
		heap[child] = lower;
	}
}

// Triggers with state, conditions and compensation depend on earlier events.
bool walk_can_skip(const struct selection *selection)
{
	return !(selection->filters.actions & (ACTIONS_SWITCHING | ACTION_CONDITION)) &&
	       !selection->rules.compensate;
}

static void add_to_heap(struct walk *walk, struct lane *lane)
{
	size_t at = walk->heap.count;

	array_push(&walk->heap, lane);
	for (; at && comes_first(lane, walk->heap.items[(at - 1) / 2]); at = (at - 1) / 2)
		walk->heap.items[at] = walk->heap.items[(at - 1) / 2];
	walk->heap.items[at] = lane;
}

void walk_give(struct walk *walk, uint32_t stream, const struct event *events, size_t count)
{
	struct lane *lane = (struct lane *)map_get(&walk->fed, stream);

	if (!count || !walk->selection->streams[stream])
		return;
	if (!lane) {
		lane = xcalloc(1, sizeof(*lane));
		lane->cursor.stream = stream;
		sieve_init(&lane->sieve, &walk->selection->rules);
		map_set(&walk->fed, stream, (uintptr_t)lane);
	}
	for (size_t i = 0; i < count; i++)
		lane->fed_depth +=
			(size_t)event_opens(events[i].kind) - event_closes(events[i].kind);
	lane->next = lane->ready.count = 0;
	sieve_process(&lane->sieve, events, count, &lane->ready);
	if (lane->ready.count)
		add_to_heap(walk, lane);
	walk->quiet_until = 0;
}

// A fed lane is kept for as long as it has calls open.
static void retire_lane(struct walk *walk, struct lane *lane)
{
	if (walk->is_fed && (lane->fed_depth || lane->sieve.ended))
		return;
	map_remove(&walk->fed, lane->cursor.stream);
	lane_free(lane);
}

static void start_stream(struct walk *walk, uint32_t stream)
{
	struct selection *selection = walk->selection;
	struct lane *lane = xcalloc(1, sizeof(*lane));

	stream_cursor_init(&lane->cursor, selection->trace, stream,
			   walk_can_skip(selection) ? MAX(selection->rules.start, walk->from) : 0);
	lane->cursor.chunk.gives_notes = walk->gives_values || walk->gives_points ||
					 selection->rules.kernel.outer_schedules[0] ||
					 selection->rules.kernel.outer_schedules[1] ||
					 (selection->filters.actions & ACTION_CONDITION);
	sieve_init(&lane->sieve, &selection->rules);
	if (walk->gives_points)
		lane->messages = messages_of(&selection->messages, stream);
	if (!lane_refill(lane, selection)) {
		lane_free(lane);
		return;
	}
	add_to_heap(walk, lane);
}

// Puts the lane with the earliest event at the root of the heap.
static struct lane *choose_lane(struct walk *walk)
{
	if (walk->heap.count) {
		struct lane *root = walk->heap.items[0];

		if (root->next == root->ready.count &&
		    (walk->is_fed || !lane_refill(root, walk->selection))) {
			retire_lane(walk, root);
			walk->heap.items[0] = walk->heap.items[--walk->heap.count];
		}
		sink_root(walk);
	}
	while (walk->waiting.count &&
	       (!walk->heap.count ||
		array_last(&walk->waiting)->first_time <= next_time(walk->heap.items[0])))
		start_stream(walk, walk->waiting.items[--walk->waiting.count].stream);

	walk->quiet_until = walk->waiting.count ? array_last(&walk->waiting)->first_time :
						  UINT64_MAX;
	for (size_t i = 1; i < MIN(walk->heap.count, 3); i++)
		walk->quiet_until = MIN(walk->quiet_until, next_time(walk->heap.items[i]));
	return walk->heap.count ? walk->heap.items[0] : NULL;
}

static uint64_t current_fiber(const struct lane *lane)
{
	return lane->stack.items[lane->fiber_depth - 1].fiber;
}

static void follow_fibers(struct walk *walk, struct lane *lane, const struct event *event,
			  struct call *call)
{
	if (event->kind == EVENT_ATTACH)
		lane->fiber_depth = lane->stack.count;
	else if (event->kind == EVENT_CONTINUE && lane->fiber_depth)
		suspended_calls_continue(&walk->suspended, current_fiber(lane), call);
	else if (event->kind == EVENT_CONTINUE)
		call->kind = EVENT_INHERIT;
	else if (event_closes(event->kind) && lane->stack.count < lane->fiber_depth)
		lane->fiber_depth = 0;
	else if (event->kind == EVENT_PAUSE && lane->fiber_depth)
		suspended_calls_add(&walk->suspended, current_fiber(lane), lane->cursor.stream,
				    call, event->time);
}

// Whether the note is a step of its own.
static bool is_shown_point(const struct walk *walk, const struct lane *lane,
			   const struct event *note)
{
	if (note->kind != EVENT_POINT || !walk->gives_points)
		return false;

	const struct kernel_rules *kernel = &walk->selection->rules.kernel;
	enum point_class class = kernel_rules_classify(kernel, note);

	if (class != POINT_IS_ORDINARY && class != POINT_IS_TRACEPOINT)
		return false;
	return lane->stack.count || walk->selection->notes.outer_points ||
	       (class == POINT_IS_TRACEPOINT && kernel->view.full);
}

// Values go with the next event of their lane, which is in the same batch.
static __attribute__((noinline)) const struct event *take_note(const struct walk *walk,
							       struct lane *lane,
							       const struct event *note,
							       struct step *step)
{
	const struct event *event = note + 1;

	if (is_shown_point(walk, lane, note))
		return step->note = note;
	if (note->kind == EVENT_POINT || lane->next == lane->ready.count ||
	    event->time != note->time || (event->kind != EVENT_ENTRY && event->kind != EVENT_EXIT))
		return NULL;
	step->note = walk->gives_values ? note : NULL;
	lane->next++;
	return event;
}

bool walk_next(struct walk *walk, struct step *step)
{
	const struct event *event;
	struct call *call = NULL;
	struct lane *lane;

	step->note = NULL;
	do {
		lane = walk->heap.count ? walk->heap.items[0] : NULL;
		if (unlikely(!lane || lane->next == lane->ready.count ||
			     next_time(lane) >= walk->quiet_until)) {
			lane = choose_lane(walk);
			if (!lane)
				return false;
		}
		event = &lane->ready.items[lane->next++];
	} while (unlikely(event_is_note(event->kind)) &&
		 !(event = take_note(walk, lane, event, step)));

	step->depth = lane->stack.count;
	if (event_closes(event->kind)) {
		call = call_stack_close(&lane->stack, event->time);
		step->depth--;
	} else if (event_opens(event->kind)) {
		call = call_stack_open(&lane->stack, event);
	}
	if (unlikely(call && (lane->fiber_depth || call->kind >= EVENT_CONTINUE)))
		follow_fibers(walk, lane, event, call);
	step->event = event;
	step->stream = lane->cursor.stream;
	step->call = call;
	step->fiber_depth = lane->fiber_depth;
	return true;
}

bool walk_next_stranded(struct walk *walk, struct stranded_call *stranded)
{
	return suspended_calls_next_stranded(&walk->suspended, stranded);
}
