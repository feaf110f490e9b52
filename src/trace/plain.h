// A way through a chunk's plain entries and exits for a loop that sets a command's speed. It makes
// no struct event. Whatever it cannot take is left for chunk_decode().
#pragma once

#include "trace/chunk.h"

struct plain_run {
	const uint8_t *op, *end;
	const uint8_t *data;
	uint32_t functions; // the ids below this are plain
};

struct plain_event {
	uint32_t function; // PLAIN_EXIT for an exit
	uint32_t step; // nanoseconds since the event before
	size_t size; // in the data plane
};

#define PLAIN_EXIT ((uint32_t)(EVENT_EXIT - OP_ENTRY))

// A run of at most `most` events. It is cut short enough that no event needs a bounds check.
static inline struct plain_run plain_run_begin(const struct chunk *chunk, size_t most)
{
	size_t count = MIN(bytes_left(&chunk->ops), bytes_left(&chunk->data)) / 2;

	count = chunk->time < INT64_MAX / 2 ? MIN(MIN(count, most), MAX_DEPTH - chunk->depth) : 0;
	return (struct plain_run){
		.op = chunk->ops.at,
		.end = count ? chunk->ops.at + 2 * count : chunk->ops.at,
		.data = chunk->data.at,
		.functions = MIN(chunk->trace->catalog.functions.count, OP_WIDE_ENTRY - OP_ENTRY),
	};
}

// False at the end of the run, or before a long pause. The event is plain if it is PLAIN_EXIT, or
// if its function is below run->functions.
static inline bool plain_run_peek(const struct plain_run *run, struct plain_event *event)
{
	uint16_t op;

	if (unlikely(run->op == run->end))
		return false;
	memcpy(&op, run->op, sizeof(op));
	*event = (struct plain_event){ op - OP_ENTRY, run->data[0], 1 };
	if (unlikely(event->step >= 0x80)) {
		event->step += (run->data[1] << 7) - 0x80;
		event->size = 2;
		return run->data[1] < 0x80;
	}
	return true;
}

// If the event is a short note, makes it so that plain_run_take() goes past all of it.
static inline bool plain_run_skip_note(struct plain_run *run, const struct chunk *chunk,
				       struct plain_event *event)
{
	const uint8_t *length = run->data + event->size;
	size_t left = chunk->data.end - length;

	if (event->function != (uint32_t)(OP_NOTE - OP_ENTRY) || !left ||
	    *length >= MIN(left, 0x80))
		return false;
	event->size += 1 + *length;
	left = (left - 1 - *length) & ~1UL;
	if ((size_t)(run->end - run->op) > sizeof(uint16_t) + left)
		run->end = run->op + sizeof(uint16_t) + left;
	return true;
}

static inline void plain_run_take(struct plain_run *run, const struct plain_event *event)
{
	run->op += sizeof(uint16_t);
	run->data += event->size;
}

// Moves the chunk past what was taken. The caller has kept track of the time and the depth.
static inline void plain_run_end(const struct plain_run *run, struct chunk *chunk, uint64_t time,
				 size_t depth)
{
	chunk->ops.at = run->op;
	chunk->data.at = run->data;
	chunk->time = time;
	chunk->depth = depth;
}
