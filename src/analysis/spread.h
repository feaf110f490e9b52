// The sum, the extremes and the variance of some calls' times.
#pragma once

#include "base/common.h"

// Of the total, or the self, times of whole calls.
struct spread {
	uint64_t sum;
	uint64_t least, most;
	uint64_t least_start, most_start; // when those calls began
	double squares;
};

// Of equally long calls the earliest is kept, whatever order they come in.
static inline void spread_merge(struct spread *spread, const struct spread *other, bool is_empty)
{
	spread->sum += other->sum;
	spread->squares += other->squares;
	if (is_empty || other->least < spread->least ||
	    (other->least == spread->least && other->least_start < spread->least_start)) {
		spread->least = other->least;
		spread->least_start = other->least_start;
	}
	if (is_empty || other->most > spread->most ||
	    (other->most == spread->most && other->most_start < spread->most_start)) {
		spread->most = other->most;
		spread->most_start = other->most_start;
	}
}

static inline void spread_add(struct spread *spread, uint64_t time, uint64_t start, bool is_empty)
{
	spread_merge(spread,
		     &(struct spread){ time, time, time, start, start,
				       (double)time * (double)time },
		     is_empty);
}
