// A recording through the pool. session.c sets it up, record.c follows the program, and
// session_outcome.c says how it went.
#pragma once

#include "record/attach/visit.h"
#include "record/launch.h"
#include "record/record.h"
#include "record/steering.h"

struct session {
	const struct record_options *options;
	struct filters filters;
	struct patching patching;
	struct outside_symbols outside;
	struct agent agent;
	int lock; // on the directory, which readers wait for; or -1
	struct program program;
	struct timeline timeline;
	struct shared_pool shared;
	struct trace_writer *writer;
	struct sieve_rules rules;
	struct captures captures;
	struct kernel_feed *kernel; // or NULL
	struct requests requests;
	struct budget *budget; // or NULL
	struct child child;
	struct visit *visit; // NULL for a program that we launch
	uint64_t started; // on the trace's clock
	bool has_costs;
	uint64_t lost_calls;
	bool stopped_early;
	bool dismissed; // by an observer
};

// Starts the program, or attaches to it. Call session_deinit() after an error too.
struct error *session_begin(struct session *session);
void session_deinit(struct session *session);

// Puts in the trace the figures that the runtimes have left in the pool.
void session_describe_progress(struct session *session);
// Takes over the error, which may be NULL. The program runs on, untraced.
void session_stop_early(struct session *session, struct error *err);
// Takes the last events, warns of what went wrong, and completes the trace.
void session_finish(struct session *session);
