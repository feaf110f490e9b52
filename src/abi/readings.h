// What `read=` measures at a call's entry and exit.
#pragma once

enum reading_kind {
	READING_STATM, // pages: mapped, resident, shared
	READING_PAGE_FAULTS, // major, minor
	// The rest are counters of perf_event_open().
	READING_CYCLES, // cycles, instructions
	READING_CACHE, // references, misses
	READING_BRANCHES, // branches, misses
	READING_TASK_CLOCK, // nanoseconds on a CPU
	READING_KINDS,
};

// A reading is this many words, and starts with the errno of its failure, or 0.
enum { READING_WORDS = 4 };

#define READING_NAMES                                                                            \
	{                                                                                        \
		"proc/statm", "page-fault", "pmu-cycle", "pmu-cache", "pmu-branch", "task-clock" \
	}
