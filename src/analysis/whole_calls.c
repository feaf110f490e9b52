#include "analysis/whole_calls.h"

#include "trace/note.h"

struct open_call {
	struct whole_call whole; // its id is 0 if it is not to be given
	struct buffer note; // a copy of its arguments
};

struct open_calls {
	ARRAY_FIELDS(struct open_call);
};

struct whole_calls {
	struct walk *walk;
	size_t stream_count;
	struct open_calls *stacks; // by stream; the items above the walk's depth are spare
	ARRAY(struct open_calls) idle; // stacks that were emptied, for any stream to take
	struct map suspended; // from a fiber and a depth on it, to a struct open_call
	struct open_calls stranded;
	uint64_t last_id;
	struct open_call given; // for what is on no stack
	struct event arguments;
};

struct whole_calls *whole_calls_create(struct selection *selection, struct walk *walk)
{
	struct whole_calls *calls = xcalloc(1, sizeof(*calls));

	calls->walk = walk;
	calls->stream_count = selection->trace->catalog.streams.count;
	calls->stacks = xcalloc(calls->stream_count, sizeof(*calls->stacks));
	return calls;
}

static void open_calls_deinit(struct open_calls *stack)
{
	array_for_each(call, stack)
		buffer_deinit(&call->note);
	array_free(stack);
}

static void strand(struct whole_calls *calls, struct open_call *call)
{
	if (call)
		array_push(&calls->stranded, *call);
	free(call);
}

static void strand_all(struct whole_calls *calls)
{
	map_for_each(entry, &calls->suspended)
		strand(calls, (struct open_call *)entry->value);
	map_deinit(&calls->suspended);
}

void whole_calls_free(struct whole_calls *calls)
{
	strand_all(calls);
	open_calls_deinit(&calls->stranded);
	for (size_t i = 0; i < calls->stream_count; i++)
		open_calls_deinit(&calls->stacks[i]);
	array_for_each(stack, &calls->idle)
		open_calls_deinit(stack);
	array_free(&calls->idle);
	buffer_deinit(&calls->given.note);
	walk_free(calls->walk);
	free(calls->stacks);
	free(calls);
}

static uint64_t place_on_fiber(const struct step *step)
{
	return step_fiber(step) * MAX_DEPTH + step_own_depth(step);
}

static struct whole_call begin(struct whole_calls *calls, const struct step *step)
{
	const struct open_calls *stack = &calls->stacks[step->stream];

	return (struct whole_call){
		.id = ++calls->last_id,
		.parent = step->depth ? stack->items[step->depth - 1].whole.id : 0,
		.start = step->event->time,
		.end = step->event->time,
		.stream = step->stream,
		.depth = step_own_depth(step),
		.ending = step->event->kind,
	};
}

static void open_call(struct whole_calls *calls, const struct step *step)
{
	struct open_calls *stack = &calls->stacks[step->stream];
	uint32_t kind = step->event->kind;

	if (!step->depth && calls->idle.count)
		*stack = calls->idle.items[--calls->idle.count];
	array_extend(stack, step->depth + 1);

	struct open_call *call = &stack->items[step->depth];

	call->whole.id = 0;
	call->note.count = 0;
	if (kind == EVENT_ENTRY || kind == EVENT_RESUME || kind == EVENT_INHERIT) {
		call->whole = begin(calls, step);
		call->whole.start = step->call->start;
		call->whole.function = step->call->function;
		call->whole.is_inherited = kind == EVENT_INHERIT;
	} else if (kind == EVENT_CONTINUE && step->call->kind != EVENT_INHERIT) {
		_cleanup_free_ struct open_call *earlier =
			(struct open_call *)map_remove(&calls->suspended, place_on_fiber(step));

		if (earlier) {
			buffer_deinit(&call->note);
			*call = *earlier;
		}
	}
	if (unlikely(step->note)) {
		struct bytes note = note_bytes(step->note);

		buffer_put_bytes(&call->note, note.at, bytes_left(&note));
	}
}

static const struct whole_call *give(struct whole_calls *calls, struct open_call *call)
{
	if (unlikely(call->note.count)) {
		calls->arguments =
			note_event(call->whole.start, call->note.items, call->note.count);
		call->whole.arguments = &calls->arguments;
	}
	return &call->whole;
}

// NULL if there is nothing to give yet.
static const struct whole_call *close_call(struct whole_calls *calls, const struct step *step)
{
	struct open_calls *stack = &calls->stacks[step->stream];
	struct open_call *call = &stack->items[step->depth];

	if (!step->depth) {
		array_push(&calls->idle, *stack);
		*stack = (struct open_calls){};
	}
	if (!call->whole.id)
		return NULL;
	call->whole.end = step->event->time;
	call->whole.total = step->event->time - step->call->start;
	call->whole.self = subtract_or_zero(call->whole.total, step->call->children);
	call->whole.ending = step->event->kind;
	call->whole.result = step->note;
	if (likely(step->event->kind != EVENT_PAUSE || !step->fiber_depth))
		return give(calls, call);

	struct open_call *kept = memcpy(xcalloc(1, sizeof(*kept)), call, sizeof(*kept));

	call->note = (struct buffer){};
	strand(calls, (struct open_call *)map_get(&calls->suspended, place_on_fiber(step)));
	map_set(&calls->suspended, place_on_fiber(step), (uintptr_t)kept);
	return NULL;
}

const struct whole_call *whole_calls_next(struct whole_calls *calls)
{
	for (struct step step; !calls->stranded.count && walk_next(calls->walk, &step);) {
		uint32_t kind = step.event->kind;
		const struct whole_call *closed;

		if (event_opens(kind)) {
			open_call(calls, &step);
		} else if (event_closes(kind) && (closed = close_call(calls, &step))) {
			return closed;
		} else if (kind == EVENT_POINT || kind == EVENT_LOST) {
			calls->given.whole = begin(calls, &step);
			calls->given.whole.arguments = step.note;
			calls->given.whole.lost = kind == EVENT_LOST ? step.event->value : 0;
			return &calls->given.whole;
		}
	}
	if (!calls->stranded.count)
		strand_all(calls);
	if (!calls->stranded.count)
		return NULL;
	buffer_deinit(&calls->given.note);
	calls->given = calls->stranded.items[--calls->stranded.count];
	return give(calls, &calls->given);
}
