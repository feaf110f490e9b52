// What is kept of a recording that may never end: --ring, --max-size and --summary.
// These work for every source of events, through its writer and its observers.
#pragma once

#include "analysis/sieve.h"
#include "record/observer.h"
#include "trace/writer.h"

struct keeping_options {
	uint64_t ring_size, max_size; // 0 if not given
	uint32_t max_snapshots; // 0 for the default
	bool summary;
	// With no directory: the observers do not mind an ended stream's id going to a later one.
	bool reuses_streams;
};

// What a snapshot needs of the source.
struct event_source {
	const struct sieve_rules *rules;
	// Writes a CUT for each open call. It runs in a forked copy of the recorder, so it changes
	// nothing that the two share.
	void (*cut)(void *context, uint64_t time);
	void *context;
};

struct keeper;
struct record_options;

// Puts the keeper into the options, and among their observers.
struct error *keeper_create(struct record_options *options, struct keeper **ret);
// False if something that was to be kept could not be written. A warning has said why.
bool keeper_free(struct keeper *keeper);

// The writer that the options ask for. It makes room for the trace first, if that has a directory.
struct error *keeper_create_writer(struct keeper *keeper, struct trace_writer **ret);
// Before the observers begin.
void keeper_set_source(struct keeper *keeper, struct event_source source);
