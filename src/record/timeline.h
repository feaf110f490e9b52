// Turns the runtime's ticks into nanoseconds. The recorder reads both clocks now and then, and
// always after the events that it converts, so it interpolates and never has to calibrate.
#pragma once

#include <time.h>

#include "base/array.h"

struct reading {
	uint64_t ticks, time;
};

struct timeline {
	clockid_t clock;
	bool use_counter; // otherwise ticks are nanoseconds already
	ARRAY(struct reading) readings;
};

// The line between two readings.
struct segment {
	struct reading start;
	uint64_t ticks;
	uint64_t slope; // nanoseconds per tick, times 2^32
};

void timeline_init(struct timeline *timeline, clockid_t clock);
void timeline_deinit(struct timeline *timeline);

// Takes a reading, and returns its time.
uint64_t timeline_now(struct timeline *timeline);

struct segment timeline_find(struct timeline *timeline, uint64_t ticks);

// `segment` caches the last one used, and starts zeroed.
static inline uint64_t timeline_convert_near(struct timeline *timeline, struct segment *segment,
					     uint64_t ticks)
{
	if (unlikely(ticks - segment->start.ticks >= segment->ticks))
		*segment = timeline_find(timeline, ticks);
	return segment->start.time +
	       (uint64_t)((unsigned __int128)(ticks - segment->start.ticks) * segment->slope >> 32);
}

static inline uint64_t timeline_convert(struct timeline *timeline, uint64_t ticks)
{
	return timeline_convert_near(timeline, &(struct segment){}, ticks);
}

// For a short duration in 1/256 ticks.
uint64_t timeline_picoseconds(const struct timeline *timeline, uint32_t duration);
