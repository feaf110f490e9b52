// Tells the user which calls a process was inside when it died.
#pragma once

#include "abi/pool.h"
#include "symbols/demangle.h"
#include "trace/catalog.h"
#include "trace/event.h"

struct deaths {
	const struct catalog *catalog;
	enum demangle_style demangle;
	int32_t last_child;
	size_t children;
};

// Continues a warning with one thread's open calls.
void deaths_list_calls(const struct deaths *deaths, const struct pool_task *task,
		       const struct call_stack *stack);

// For each thread in turn of a process, other than the program, that ended unannounced.
void deaths_report_child(struct deaths *deaths, const struct pool_task *task,
			 const struct call_stack *stack);

// Counts the processes that were too many to list.
void deaths_finish(const struct deaths *deaths);
