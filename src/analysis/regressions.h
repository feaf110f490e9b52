// Which functions got worse from one trace to another.
#pragma once

#include "analysis/profile.h"

struct regression_limits {
	double share; // of growth that is still allowed: 0.1 for 10%
	uint64_t noise; // a growth in time up to this is always allowed
};

struct regression {
	const char *name;
	bool is_in_calls; // or else in total time
	uint64_t before, after;
};

struct regressions {
	ARRAY_FIELDS(struct regression);
};

struct profiled {
	struct selection *selection;
	const struct profile *profile;
};

// A function matters if it has 1% of the later trace's time or calls. One that is new has nothing
// to grow from, so it is measured against the whole earlier run. Times come first, and the largest
// growth first among each kind.
void regressions_find(struct regressions *found, struct profiled before, struct profiled after,
		      struct regression_limits limits);
