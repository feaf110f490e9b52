// Turns one thread's raw events into the trace's. The traced program can write anything into
// shared memory, so whatever comes in, what goes out is in time order and well nested.
#pragma once

#include "record/timeline.h"
#include "record/values/annotator.h"
#include "trace/event.h"

// A zeroed one, with its annotator set up, is at the start of a stream.
struct intake {
	uint64_t epoch; // the high half of the clock, in place
	uint64_t time; // of the last event
	struct segment segment; // that the last rare event was in
	uint64_t span; // so many of its ticks that their product with the slope fits in 64 bits
	size_t depth;
	size_t fiber_depth; // that of the current fiber's outermost call, or 0
	bool saw_fiber;
	bool gives_switches; // EVENT_TRACE_ON and EVENT_TRACE_OFF, which only a sieve takes
	struct annotator annotator;
	ARRAY(uint64_t) pieces; // that wait for their event
	uint32_t piece_code;
};

void intake_deinit(struct intake *intake);

// Appends to `out`, and returns how many words it took: all, unless the last lack
// what goes with them. Notes last until the next call.
size_t intake_convert(struct intake *intake, struct timeline *timeline, size_t function_count,
		      const uint64_t *words, size_t count, struct events *out);

// For a stream that has been given every event so far, unchanged: writes the next ones into it for
// as long as they are simple, and before the time `until`. Returns how many words it took.
size_t intake_write_directly(struct intake *intake, const uint64_t *words, size_t count,
			     uint64_t until, struct trace_writer *writer,
			     struct stream_writer *stream);

// Closes every open call with an event of this kind.
void intake_close_all(struct intake *intake, uint32_t kind, struct events *out);
