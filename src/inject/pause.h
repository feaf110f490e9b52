// Holding every thread of a process still with ptrace, and letting them go on as if nothing had
// happened.
#pragma once

#include <signal.h>

#include "base/error.h"
#include "base/process.h"
#include "inject/registers.h"

struct held_thread {
	pid_t tid;
	bool is_stopped;
	struct registers registers; // which it goes on with
};

// What has to be given back to the thread that runs our calls.
struct loan {
	bool is_made;
	bool owes_stop; // a SIGSTOP came meanwhile
	uint64_t signal_mask;
	struct buffer vectors;
};

struct pause {
	pid_t pid;
	ARRAY(struct held_thread) threads; // the main one first, if it is alive
	struct loan loan; // of the first of them
	uint64_t began;
	sigset_t own_mask;
};

// Call pause_end() after an error too.
struct error *pause_begin(struct pause *pause, pid_t pid);
// For a child that runs a static program once a byte is written to `go`: holds it when its libc has
// set up the thread, which is before any constructor.
struct error *pause_begin_at_start(struct pause *pause, pid_t pid, int go);
void pause_end(struct pause *pause);
#define _cleanup_pause_ _cleanup_(pause_end)

// Lets all but one go on. That one becomes the first.
void pause_keep_only(struct pause *pause, size_t index);

// Whether the thread was asleep in a system call, which it goes back to.
bool will_restart(const struct registers *registers);

// For pause_calls.c.
enum stop { STOP_HELD, STOP_SYSTEM_CALL, STOP_EXEC, STOP_SIGNAL, STOP_GONE, STOP_LATE };
enum stop await_stop(pid_t tid, uint64_t deadline, int *signal_number);
// From any other stop to the one that PTRACE_INTERRUPT gives, with no instruction run.
bool hold_again(pid_t tid);
