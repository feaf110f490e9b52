#include "analysis/excerpt.h"

void excerpt_init(struct excerpt *excerpt, struct selection *selection,
		  const struct slow_call *call)
{
	// A fiber's calls can only be followed from the start, and from thread to thread.
	bool has_fibers = catalog_text(&selection->trace->catalog, "fibers");

	*excerpt = (struct excerpt){
		.call = *call,
		.walk = has_fibers ? walk_create_with_notes(selection) :
				     walk_create_part(selection, &call->stream, 1, call->start),
	};
}

void excerpt_deinit(struct excerpt *excerpt)
{
	walk_free(excerpt->walk);
}

static bool opens_call(const struct excerpt *excerpt, const struct step *step)
{
	uint32_t kind = step->event->kind;

	if (!event_opens(kind) || step->call->function != excerpt->call.function ||
	    step_own_depth(step) != excerpt->call.depth)
		return false;
	if (excerpt->state == EXCERPT_SUSPENDED)
		return kind == EVENT_CONTINUE && step->fiber_depth &&
		       step_fiber(step) == excerpt->fiber;
	return (kind == EVENT_ENTRY || kind == EVENT_RESUME) &&
	       step->stream == excerpt->call.stream && step->call->start == excerpt->call.start;
}

bool excerpt_next(struct excerpt *excerpt, struct step *step)
{
	while (excerpt->state != EXCERPT_AFTER && walk_next(excerpt->walk, step)) {
		if (excerpt->state != EXCERPT_INSIDE && opens_call(excerpt, step)) {
			excerpt->state = EXCERPT_INSIDE;
			excerpt->stream = step->stream;
			excerpt->depth = step->depth;
			excerpt->fiber = step->fiber_depth ? step_fiber(step) : 0;
		}
		if (excerpt->state != EXCERPT_INSIDE || step->stream != excerpt->stream)
			continue;
		if (event_closes(step->event->kind) && step->depth == excerpt->depth)
			excerpt->state = step->event->kind == EVENT_PAUSE ? EXCERPT_SUSPENDED :
									    EXCERPT_AFTER;
		step->depth -= excerpt->depth;
		step->fiber_depth = subtract_or_zero(step->fiber_depth, excerpt->depth);
		return true;
	}
	return false;
}
