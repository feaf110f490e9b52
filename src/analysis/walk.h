// The selected events of all streams, in time order, each with its call.
#pragma once

#include "analysis/selection.h"
#include "analysis/suspended.h"
#include "trace/values.h"

struct step {
	const struct event *event;
	uint32_t stream;
	// The call that the event opened or closed, or NULL for a mark. A call that was suspended
	// comes back with its own kind, and with its start moved on by the time that it waited.
	const struct call *call;
	// The arguments of an EVENT_ENTRY, the result of an EVENT_EXIT, or the EVENT_POINT itself.
	// NULL if there are none, and always in a walk without notes.
	const struct event *note;
	size_t depth; // the number of calls open around it, fibers' EVENT_ATTACH included
	size_t fiber_depth; // the depth of the current fiber's outermost call, or 0
};

struct walk;

struct walk *walk_create(struct selection *selection);
// Also gives values, and steps of kind EVENT_POINT, as far as the selection's options let it.
struct walk *walk_create_with_notes(struct selection *selection);
// The same, for some streams alone. It may skip events before the time `from`, and then gives the
// calls that are still open with their real starts.
struct walk *walk_create_part(struct selection *selection, const uint32_t *streams, size_t count,
			      uint64_t from);
// A walk with notes that reads no trace, and ends for now when it has given what it was given.
struct walk *walk_create_fed(struct selection *selection);
// At most once for each stream between two ends. The notes last until the next end.
void walk_give(struct walk *walk, uint32_t stream, const struct event *events, size_t count);
// False if a walk of a part has to read from the start all the same.
bool walk_can_skip(const struct selection *selection);
void walk_free(struct walk *walk);
DEFINE_CLEANUP(struct walk *, walk_free)
#define _cleanup_walk_ _cleanup_(walk_free_pointer)

// The step borrows the walk's memory until the next call. False at the end.
bool walk_next(struct walk *walk, struct step *step);

static inline struct values step_values(const struct selection *selection, const struct step *step)
{
	return note_values(&selection->trace->catalog.types, step->note);
}

// Whether it opens a call that began before the oldest event that a snapshot, or --max-size, kept.
static inline bool opens_enclosing_call(const struct step *step)
{
	return step->event->kind == EVENT_INHERIT && step->event->value;
}

// How long such a call had been open by its start here. 0 for any other.
static inline uint64_t call_age(const struct call *call)
{
	return unlikely(call->kind == EVENT_INHERIT) ? call->fiber : 0;
}

// Its depth on its thread's own stack, or on its fiber's.
static inline size_t step_own_depth(const struct step *step)
{
	return subtract_or_zero(step->depth, step->fiber_depth);
}

// The fiber that the step's call is on. The step has a call, and a fiber_depth.
static inline uint64_t step_fiber(const struct step *step)
{
	return (step->call - step->depth)[step->fiber_depth - 1].fiber;
}

// At the end of the walk, gives the calls that were never continued. False after the last.
bool walk_next_stranded(struct walk *walk, struct stranded_call *stranded);
