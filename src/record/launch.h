// Starting the program, and passing signals on to it.
#pragma once

#include <sys/resource.h>

#include "record/pool.h"
#include "record/program.h"

struct child {
	pid_t pid;
	bool ended;
	int status;
	struct rusage usage;
};

// Until child_release(), signals wake the recorder rather than end it. Those for the program wait
// until it is launched.
void child_take_signals(struct pool *pool);
void child_release(void);

// One child at a time, after child_take_signals().
struct error *child_launch(struct child *child, const struct program *program,
			   const struct record_options *options, const struct shared_pool *shared);

// True the first time that it finds the child has ended.
bool child_reap(struct child *child);

// Whether the user has sent a signal to stop since the child ended.
bool child_was_given_up(void);
