// The step of the filter engine that only the kernel's calls take, before all others: -K,
// -F FUNC@kernel, and what is shown of the kernel outside the program's own calls.
#pragma once

#include "filter/filters.h"
#include "trace/catalog.h"
#include "trace/event.h"

struct kernel_view {
	uint32_t depth; // -K; 0 for no limit
	bool is_asked_for; // -k
	bool full; // also the kernel's calls outside the program's
	bool only;
	bool no_sched, no_preemption;
};

enum point_class {
	POINT_IS_ORDINARY,
	POINT_IS_CPU,
	POINT_IS_SCHED_OUT,
	POINT_IS_PREEMPTION,
	POINT_IS_SCHED_IN,
	POINT_IS_TRACEPOINT,
};

static inline bool function_is_kernels(const struct function *function)
{
	return function->kind == FUNCTION_KERNEL || function->kind == FUNCTION_SCHEDULE;
}

// Of a FUNCTION_SCHEDULE.
bool schedule_is_for_recorder(const struct function *function);

// What the entry or the exit of a FUNCTION_SCHEDULE is called as an event of its own.
const char *schedule_event_name(const struct function *function, bool opens);

// Whether the view leaves out the calls of this function, and keeps those that they make.
bool kernel_view_hides(const struct kernel_view *view, const struct function *function);

// What all streams of one trace share. A zeroed one lets everything pass.
struct kernel_rules {
	struct kernel_view view;
	bool is_active; // kernel_sieve_process() has something to do
	// Time off the CPU outside every call is stored as points. With these functions, for a
	// sleep and a pre-emption, it is given as calls.
	uint32_t outer_schedules[2];
	uint8_t *point_classes; // by type, of a trace that is read; else NULL
};

// For a view. It may add functions to the catalog. Returns whether any call is left out or added.
bool kernel_rules_init(struct kernel_rules *rules, struct kernel_view view, bool outer_points,
		       struct catalog *catalog);
void kernel_rules_deinit(struct kernel_rules *rules);

enum point_class kernel_rules_classify(const struct kernel_rules *rules, const struct event *point);

// The state of one stream. A zeroed one is at its start.
struct kernel_sieve {
	size_t user_depth;
	ARRAY(struct kernel_call) calls;
	struct event switch_out; // the entry that the last point stands for, or of function 0
	struct events passed;
};

void kernel_sieve_deinit(struct kernel_sieve *sieve);

struct sieve_rules;

// Replaces sieve->passed.
void kernel_sieve_process(struct kernel_sieve *sieve, const struct sieve_rules *rules,
			  const struct event *events, size_t count);
