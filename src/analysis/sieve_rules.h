// The filters as they apply to one trace: what analysis/sieve.h does with each function.
#pragma once

#include "analysis/kernel_sieve.h"
#include "filter/filters.h"
#include "trace/catalog.h"
#include "trace/event.h"

// The actions that scope_enter() takes alone, with no events but a call's callers.
enum { ACTIONS_OF_SCOPE = ACTION_FILTER | ACTION_NOTRACE | ACTION_HIDE | ACTION_DEPTH };

// -Z and size= judge the program's machine code. A method has no size.
static inline bool function_has_size(const struct function *function)
{
	return !kind_is_method(function->kind) && !function_is_kernels(function);
}

// The time that tracing adds to a call, in picoseconds.
struct overhead {
	uint64_t whole;
	uint64_t inside; // the part between the call's own entry and exit
};

// What all streams of one trace share.
struct sieve_rules {
	const struct catalog *catalog;
	struct filters *filters;
	ARRAY(struct treatment) treatments; // by function
	struct kernel_rules kernel;
	uint64_t origin; // the time of the first call, or 0
	uint64_t start, stop; // the window, on the trace's clock
	// When other streams turned tracing on and off. A recorder's streams carry these as marks.
	struct events switches;
	bool only_switches; // give nothing but the marks of triggers that switch or finish
	bool marks_conditions; // EVENT_UNMET says where one fails, and values say nothing
	bool backtraces;
	bool compensate;
	struct overhead overheads[2]; // for a hooked return, and for paired hooks
};

void sieve_rules_init(struct sieve_rules *rules, const struct catalog *catalog,
		      struct filters *filters);
void sieve_rules_deinit(struct sieve_rules *rules);

// Matches the filters against the functions that the catalog has gained.
void sieve_rules_update(struct sieve_rules *rules);
// Places the time range, given the time of the trace's first call.
void sieve_rules_set_origin(struct sieve_rules *rules, uint64_t origin);
void sieve_rules_warn_unmatched(const struct sieve_rules *rules);
