// Turns the events of probes into a trace's: one track for each thread, with its fibers nested on it.
#pragma once

#include "analysis/sieve.h"
#include "probe/names.h"
#include "record/observer.h"
#include "trace/writer.h"

// Set the first five, and zero the rest.
struct tracks {
	struct trace_writer *writer;
	struct sieve_rules *rules;
	struct trace_observer observer;
	struct probe_names names;
	uint32_t module; // of the methods
	struct map by_thread, fibers;
	ARRAY(struct track *) all;
	size_t kept; // of those, when ended threads were last looked for
	struct events passed;
	bool has_calls;
};

void tracks_deinit(struct tracks *tracks);

void tracks_take(struct tracks *tracks, const struct flow_event *event);
// Hands what has been taken to the writer.
void tracks_flush(struct tracks *tracks);
// Cuts the calls that are still open, and ends the streams.
void tracks_finish(struct tracks *tracks, uint64_t time);
