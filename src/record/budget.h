// --budget: finds the short, often called functions that tracing costs most in, and has the
// runtimes take their hooks out.
#pragma once

#include "record/plan/planner.h"
#include "record/timeline.h"

struct budget_setting {
	double share; // of the program's own time that tracing may add
	struct pool *pool;
	struct timeline *timeline;
	struct trace_writer *writer;
	const struct sieve_rules *rules;
	const struct planner *planner;
};

struct budget;

struct budget *budget_create(struct budget_setting setting);
void budget_free(struct budget *budget);

// A stream's events as the runtime made them: a call costs the same if a filter then drops it.
void budget_see(struct budget *budget, uint32_t stream, const struct event *events, size_t count);

// Lists the functions that lost their hooks.
void budget_report(struct budget *budget);
