// Decoding one chunk. A chunk belongs to one stream, and knows the calls open at its start.
#pragma once

#include "trace/event.h"
#include "trace/reader.h"

// A zeroed one is ready. Loading reuses its memory.
struct chunk {
	uint32_t stream;
	uint32_t sequence;
	uint64_t time; // of the last event decoded; at first, of the first event
	size_t depth; // the number of calls open at that point
	bool gives_notes; // for the reader to set
	bool is_foreign; // after a failed load: an intact section of another type

	const struct trace *trace;
	uint64_t offset;
	struct buffer section, unpacked;
	size_t shared_calls; // taken from the chunk at `shared_offset`
	uint64_t shared_offset;
	struct bytes own_calls;
	struct bytes ops, data;
};

void chunk_deinit(struct chunk *chunk);
#define _cleanup_chunk_ _cleanup_(chunk_deinit)

// False if there is no intact chunk at that offset of the events file.
bool chunk_load(struct chunk *chunk, const struct trace *trace, uint64_t offset);

// The same, and counts a failure as damage.
bool chunk_load_entry(struct chunk *chunk, struct trace *trace, const struct index_entry *entry);

// Before decoding: replaces `stack` with the calls open at the chunk's start.
void chunk_open_calls(const struct chunk *chunk, struct call_stack *stack);

// Decodes up to `count` events, and returns how many; 0 at the end. They are in time order, name
// functions of the catalog, and close only calls that are open. With notes, `count` is at least 2,
// and they borrow the chunk's memory until the next load.
size_t chunk_decode(struct chunk *chunk, struct event *events, size_t count);
