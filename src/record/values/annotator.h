// Turns the words that come with one thread's raw events into notes.
#pragma once

#include "record/values/captures.h"

// Zero it, and set the first three fields.
struct annotator {
	struct captures *captures;
	uint32_t image;
	bool marks_conditions; // with EVENT_UNMET, which only a sieve takes

	struct buffer notes; // of the current batch
	ARRAY(size_t) unplaced; // the events that have an offset there, in place of an address
	ARRAY(struct open_reading) readings; // taken at the entries of open calls, innermost last
};

void annotator_deinit(struct annotator *annotator);

// What was copied at one end of a call of `function`.
struct raw_values {
	struct raw_words words;
	uint32_t function;
	size_t depth; // the number of calls open around it
};

// These append the event itself too, among its notes.
void annotator_enter(struct annotator *annotator, struct raw_values *values, uint64_t time,
		     struct events *out);
void annotator_exit(struct annotator *annotator, struct raw_values *values, uint64_t time,
		    struct events *out);

// The calls from this depth on have ended, or their fiber has been suspended.
void annotator_forget(struct annotator *annotator, size_t depth);

void annotator_watch(struct annotator *annotator, uint64_t index, uint64_t value, uint64_t time,
		     struct events *out);

// `value` is that of RAW_ALLOCATION.
void annotator_allocation(struct annotator *annotator, uint64_t value, uint64_t time,
			  struct events *out);

// The notes of a batch get their bytes only here, and keep them until the next batch.
void annotator_end_batch(struct annotator *annotator, struct events *events);
