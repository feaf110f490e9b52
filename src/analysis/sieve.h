// The filter engine. The recorder runs it while it drains and the views run it while they read,
// so a filter gives the same result in either place.
//
// A call that is left out is as if it had never been traced: its time belongs to its caller.
#pragma once

#include "analysis/held_notes.h"
#include "analysis/sieve_rules.h"

// The state of one stream.
struct sieve {
	const struct sieve_rules *rules;
	ARRAY(struct sieve_call) calls;
	size_t passed; // the calls below this depth have been given out, or never will be
	struct held_notes held;
	struct kernel_sieve kernel;
	size_t next_switch;
	struct event fired; // the mark of the last trigger that switched or finished
	bool off;
	bool ended;
	bool unmet; // since the last entry
	uint64_t real_time, time; // of the last event, before and after compensation
	uint64_t debt; // overhead not yet taken off, in picoseconds
};

void sieve_init(struct sieve *sieve, const struct sieve_rules *rules);
void sieve_deinit(struct sieve *sieve);

// After the rules have changed: what the open calls go on to call is judged by the new ones.
void sieve_follow_new_rules(struct sieve *sieve);

// Appends to `out` what is now known to pass. An entry may be held back until its call ends.
// Notes go with their call. Those in `out` last as long as `events` do, and until the next call here.
void sieve_process(struct sieve *sieve, const struct event *events, size_t count,
		   struct events *out);
