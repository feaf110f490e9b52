// Keeps the probes out of the processes that the target forks, which would pay for each trap.
#pragma once

#include "probe/program.h"

// Starts a thread that waits for forks. NULL if that fails.
struct child_watch *child_watch_create(const struct probe_program *program,
				       const struct probe_plan *plan);
void child_watch_free(struct child_watch *watch);
