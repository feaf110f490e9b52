// Answers the runtimes' mailboxes.
#pragma once

#include "probe/target.h"
#include "record/drain.h"
#include "record/plan/methods.h"

// A process between exec and joining, when it does not have the pool mapped.
struct expected_process {
	pid_t pid;
	uint64_t deadline;
};

struct requests {
	struct pool *pool;
	struct timeline *timeline;
	struct trace_writer *writer;
	struct planner *planner;
	struct drain *drain;
	struct captures *captures;
	struct kernel_feed *kernel; // or NULL
	struct methods methods;
	struct target *attached; // the process, if it was running before; or NULL
	uint32_t images;
	ARRAY(struct expected_process) expected;
	struct map warned; // of modules that could not be read or patched
};

void requests_deinit(struct requests *requests);

// Plans one of the attached process's files before it is asked for.
void requests_plan_ahead(struct requests *requests, struct target_file *file);

// False if nobody was asking.
bool requests_serve(struct requests *requests);

// Frees the mailboxes of processes that died while asking, and stops expecting those that died or
// are taking too long: a static program never joins.
void requests_tidy(struct requests *requests);
