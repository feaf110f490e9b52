// The one event model: every source writes these, and every view reads them.
// An event opens a call, closes the innermost open one, or is a mark.
#pragma once

#include "base/array.h"

// The values up to EVENT_LOST are part of the trace format.
enum event_kind {
	EVENT_EXIT,
	EVENT_LEAVE, // ended unseen: by longjmp, cancellation or a loss, or with tracing off
	EVENT_PAUSE, // its fiber was suspended
	EVENT_CUT, // still open when its thread, or the recording, ended

	EVENT_ENTRY,
	EVENT_RESUME, // began `value` nanoseconds ago, with tracing off
	EVENT_INHERIT, // counted elsewhere: in a forked child's parent, or at setjmp's first return
	EVENT_CONTINUE, // was open when its fiber was suspended
	EVENT_ATTACH, // no call: the thread runs on fiber `value` until this is closed

	EVENT_LOST, // `value` calls are missing here; 0 if that is not known

	// These are never stored.
	EVENT_TRACE_ON,
	EVENT_TRACE_OFF,
	EVENT_FINISH,
	EVENT_UNMET, // the next entry fails its function's condition
	EVENT_CALLER, // caller number `value` of the next entry, for the backtrace trigger

	// Notes, which only a reader that asks for them is given: see trace/note.h.
	EVENT_VALUES, // of the entry or exit that comes next, in the same batch and at the same time
	EVENT_POINT, // something that happened at one moment, inside the innermost open call
};

struct event {
	uint64_t time; // nanoseconds
	uint64_t value;
	uint32_t function; // of an event that opens a call
	uint32_t kind;
};

struct events {
	ARRAY_FIELDS(struct event);
};

// Field by field: copying a struct that was just built from narrower stores stalls the processor.
static inline void events_append(struct events *events, uint64_t time, uint32_t kind,
				 uint32_t function, uint64_t value)
{
	array_reserve(events, events->count + 1);

	struct event *event = &events->items[events->count++];

	event->time = time;
	event->value = value;
	event->function = function;
	event->kind = kind;
}

static inline bool event_closes(uint32_t kind)
{
	return kind < EVENT_ENTRY;
}

static inline bool event_opens(uint32_t kind)
{
	return kind >= EVENT_ENTRY && kind <= EVENT_ATTACH;
}

static inline bool event_is_note(uint32_t kind)
{
	return kind == EVENT_VALUES || kind == EVENT_POINT;
}

// An open call.
struct call {
	uint64_t start;
	uint64_t children; // the time of the calls that it made and that have ended
	uint64_t fiber; // for EVENT_ATTACH
	uint32_t function;
	uint32_t kind; // of the event that opened it
};

struct call_stack {
	ARRAY_FIELDS(struct call);
};

static inline struct call *call_stack_open(struct call_stack *stack, const struct event *event)
{
	array_reserve(stack, stack->count + 1);

	struct call *call = &stack->items[stack->count++];

	call->start = event->time;
	call->children = 0;
	call->function = event->function;
	call->kind = event->kind;
	if (unlikely(event->kind != EVENT_ENTRY)) {
		call->fiber = event->value;
		if (event->kind == EVENT_RESUME)
			call->start = subtract_or_zero(event->time, event->value);
	}
	return call;
}

// The stack is not empty. The call stays readable until the next one opens.
static inline struct call *call_stack_close(struct call_stack *stack, uint64_t time)
{
	struct call *call = &stack->items[--stack->count];

	if (likely(stack->count))
		call[-1].children += time - call->start;
	return call;
}
