// Finds the calls that the `snapshot` action is about, among the events that are recorded.
#pragma once

#include "analysis/sieve.h"

struct firing {
	uint32_t stream, function;
	uint64_t time;
	uint64_t duration; // with `slower`, which fires when the call ends
};

// Set the first three, and zero the rest.
struct snapshot_triggers {
	const struct sieve_rules *rules;
	void (*fire)(void *context, const struct firing *firing);
	void *context;
	ARRAY(struct watched_stream) streams;
};

void snapshot_triggers_deinit(struct snapshot_triggers *triggers);

void snapshot_triggers_see(struct snapshot_triggers *triggers, uint32_t stream,
			   const struct event *events, size_t count);

// "parse took 5.210 ms in thread 1234". The caller frees it.
char *firing_describe(const struct firing *firing, const struct sieve_rules *rules);
