// A walk through one call, which follows it if its fiber moves to another thread.
#pragma once

#include "analysis/slowest.h"
#include "analysis/walk.h"

struct excerpt {
	struct slow_call call;
	struct walk *walk;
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
