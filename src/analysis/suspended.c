#include "analysis/suspended.h"

// The calls that were open when a fiber was suspended, innermost first.
struct fiber {
	struct call_stack calls;
	uint64_t since;
	uint32_t stream;
};

static void fiber_free(struct fiber *fiber)
{
	array_free(&fiber->calls);
	free(fiber);
}

void suspended_calls_deinit(struct suspended_calls *suspended)
{
	map_for_each(entry, &suspended->fibers)
		fiber_free((struct fiber *)entry->value);
	map_deinit(&suspended->fibers);
	array_free(&suspended->stranded);
}

static void strand_calls(struct suspended_calls *suspended, struct fiber *fiber)
{
	_cleanup_map_ struct map seen = {};

	while (fiber->calls.count) {
		struct call call = fiber->calls.items[--fiber->calls.count];

		array_push(&suspended->stranded,
			   (struct stranded_call){ call, fiber->since, fiber->stream,
						   map_get(&seen, call.function) });
		map_set(&seen, call.function, true);
	}
}

void suspended_calls_add(struct suspended_calls *suspended, uint64_t fiber_id, uint32_t stream,
			 const struct call *call, uint64_t time)
{
	struct fiber *fiber = (struct fiber *)map_get(&suspended->fibers, fiber_id);

	if (!fiber) {
		fiber = xcalloc(1, sizeof(*fiber));
		map_set(&suspended->fibers, fiber_id, (uintptr_t)fiber);
	}
	if (fiber->since != time)
		strand_calls(suspended, fiber);
	fiber->since = time;
	fiber->stream = stream;
	array_push(&fiber->calls, *call);
}

void suspended_calls_continue(struct suspended_calls *suspended, uint64_t fiber_id,
			      struct call *call)
{
	struct fiber *fiber = (struct fiber *)map_get(&suspended->fibers, fiber_id);
	uint64_t now = call->start;

	if (!fiber || array_last(&fiber->calls)->function != call->function) {
		call->kind = EVENT_INHERIT;
		return;
	}
	*call = fiber->calls.items[--fiber->calls.count];

	uint64_t earlier = fiber->since - call->start;

	// Its caller was charged this time at the suspension, and will be again at the return.
	call[-1].children = subtract_or_zero(call[-1].children, earlier);
	call->start = subtract_or_zero(now, earlier);
	if (!fiber->calls.count)
		fiber_free((struct fiber *)map_remove(&suspended->fibers, fiber_id));
}

bool suspended_calls_next_stranded(struct suspended_calls *suspended, struct stranded_call *ret)
{
	map_for_each(entry, &suspended->fibers) {
		strand_calls(suspended, (struct fiber *)entry->value);
		fiber_free((struct fiber *)entry->value);
	}
	map_deinit(&suspended->fibers);
	if (!suspended->stranded.count)
		return false;
	*ret = suspended->stranded.items[--suspended->stranded.count];
	return true;
}
