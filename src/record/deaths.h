// Tells the user which calls a process was inside when it died.
#pragma once

#include "abi/pool.h"
#include "symbols/demangle.h"
#include "trace/catalog.h"
#include "trace/event.h"

enum { REMEMBERED_STACKS = 64 };

// Zero it, and set the first two fields.
struct deaths {
	const struct catalog *catalog;
	enum demangle_style demangle;
	int32_t last_child;
	bool lists_last_child;
	size_t children, listed_children;
	uint64_t listed_stacks[REMEMBERED_STACKS]; // their hashes
	size_t listed_stack_count;
};

// Continues a warning with one thread's open calls.
void deaths_list_calls(const struct deaths *deaths, const struct pool_task *task,
		       const struct call_stack *stack);

// For each thread in turn of a process, other than the program, that ended unannounced.
// The workers of a pool die alike, so a process is listed from its first thread that shows news.
void deaths_report_child(struct deaths *deaths, const struct pool_task *task,
			 const struct call_stack *stack);

// Counts the processes that were not listed.
void deaths_finish(const struct deaths *deaths);
