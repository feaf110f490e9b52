// Keeps the probes out of the processes that the target forks, which would pay for each trap. It
// also takes them out of the target after a signal, when the main thread is stuck on its output.
#pragma once

#include "probe/program.h"

// Starts a thread that waits for forks. NULL if that fails.
struct child_watch *child_watch_create(struct probe_program *program, const struct probe_plan *plan,
				       const volatile uint64_t *interrupted);
void child_watch_free(struct child_watch *watch);
