// Counts and times for each function name and each thread.
#pragma once

#include "analysis/histogram.h"
#include "analysis/placement.h"
#include "analysis/spread.h"

// Functions with the same demangled name share a row.
struct profile_row {
	uint64_t calls;
	uint64_t total; // of the outermost calls, so that recursion counts once
	uint64_t self;
	uint32_t open; // while counting: how many of its calls are on the stack
	uint32_t function; // one of them
	bool seen;
};

struct profile_details {
	struct spread total, self;
	struct histogram histogram; // of total times
};

void profile_details_merge(struct profile_details *details, const struct profile_details *other,
			   bool is_empty);

// Of the total times, in a profile with histograms.
static inline uint64_t profile_percentile(const struct profile_details *details, unsigned per_mille)
{
	uint64_t estimate = histogram_percentile(&details->histogram, per_mille);

	return MIN(MAX(estimate, details->total.least), details->total.most);
}

struct profile_stream {
	uint64_t calls;
	uint64_t time;
	uint64_t off_cpu; // of that time
	struct call abandoned; // while counting uftrace's data: the last call that ended unseen
	uint64_t abandoned_end;
	bool abandoned_recursive;
	uint64_t first_start;
	uint32_t first_function; // main if it was called, or else the first outermost call
};

struct profile_options {
	bool spreads;
	bool histograms;
	// As uftrace does: a forked child's return from a call that its parent made is a call.
	bool count_inherited;
	bool placement;
};

struct profile {
	struct profile_options options;
	size_t row_count;
	struct profile_row *rows;
	struct profile_details *details; // by row, with options.spreads
	struct placed *placed; // by row, with options.placement and scheduler events
	size_t stream_count;
	struct profile_stream *streams;
};

// Uses every core, unless there are filters or fibers.
void profile_init(struct profile *profile, struct selection *selection,
		  struct profile_options options);
void profile_deinit(struct profile *profile);
#define _cleanup_profile_ _cleanup_(profile_deinit)

// The number of calls, and the time of all threads.
struct profile_stream profile_sum(const struct profile *profile);
