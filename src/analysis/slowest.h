// The slowest calls of a function, and a walk through one of them.
#pragma once

#include "analysis/walk.h"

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

struct excerpt {
	struct slow_call call;
	struct walk *walk;
	struct trace *trace;
	uint64_t damaged_chunks; // which the search has already counted
	enum { EXCERPT_BEFORE, EXCERPT_INSIDE, EXCERPT_SUSPENDED, EXCERPT_AFTER } state;
	// Where the call is running.
	uint32_t stream;
	size_t depth;
	uint64_t fiber;
};

// It skips to the call where it can.
void excerpt_init(struct excerpt *excerpt, struct selection *selection,
		  const struct slow_call *call);
void excerpt_deinit(struct excerpt *excerpt);

// The steps from the call's entry to its end, with depths that count from it.
bool excerpt_next(struct excerpt *excerpt, struct step *step);
