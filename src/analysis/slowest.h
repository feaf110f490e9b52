// The slowest calls of a function.
#pragma once

#include "analysis/selection.h"

struct slow_call {
	uint64_t start, total;
	uint32_t stream;
	uint32_t function;
	uint32_t depth; // on its thread's own stack, or on its fiber's
};

struct slow_calls {
	ARRAY_FIELDS(struct slow_call);
};

// At most `count` calls of `function` and its namesakes, the slowest first; of equally slow ones,
// the earliest. Uses every core, unless there are filters or fibers.
void slow_calls_init(struct slow_calls *calls, struct selection *selection, uint32_t function,
		     size_t count);

static inline void slow_calls_deinit(struct slow_calls *calls)
{
	array_free(calls);
}
