// Starting the program, and noticing its end.
#pragma once

#include <sys/resource.h>

#include "record/pool.h"
#include "record/program.h"

struct child {
	pid_t pid;
	bool is_kept; // it is our ancestor or no relation, so how it ends is not known
	int orders; // where it waits for the pool's id
	uint64_t next_look;
	bool ended;
	int status;
	struct rusage usage;
};

// For --keep-pid. Returns in a new process, which is to record. The one that called waits for
// child_launch() and becomes the program, so it returns only with an error.
struct error *child_split(struct child *child, struct program *program,
			  const struct record_options *options);

// One child at a time, after signals_take().
struct error *child_launch(struct child *child, const struct program *program,
			   const struct record_options *options, const struct shared_pool *shared);

// In place of that, for a process that is running. Signals are not passed on: they give it up.
void child_adopt(struct child *child, pid_t pid);

// True the first time that it finds the child has ended.
bool child_reap(struct child *child);
