// An open trace. Any number of threads may read it at once.
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "trace/catalog.h"
#include "trace/format.h"

// Where a stream's chunks are in the index.
struct stream_extent {
	uint64_t first, last;
	uint64_t chunks;
	uint64_t bytes;
	uint64_t first_time;
	uint32_t first_sequence; // not 0 if its earlier chunks were dropped on purpose
};

struct trace {
	char *path;
	struct catalog catalog;
	struct stream_extent *extents; // one for each stream
	uint64_t chunk_count;
	uint64_t origin; // the time that `elapsed` and -r count from
	uint64_t earliest; // the origin, or the time of an event of the kernel's before it

	int events_fd, index_fd;
	uint64_t events_size;
	bool is_live; // its recorder was running when `events_size` was taken
	ARRAY(struct trace_part) parts; // in place of the events file: see trace/parts.h
	struct map enclosing; // by stream: see trace/enclosing.h
	struct buffer summary; // the payload of that section
	uint64_t meta_inode, meta_size; // of what has been read
	// The index is read from its file as needed, so that memory does not grow with the trace.
	// Entries that the file lacks are rebuilt here.
	uint64_t indexed_chunks;
	ARRAY(struct index_entry) recovered;

	uint64_t delivered_bytes; // of events that went to a receiver, and are not here
	uint64_t damaged_meta_bytes, damaged_event_bytes;
	_Atomic uint64_t damaged_chunks; // of those that have been read, each once
	struct map damaged_offsets;
};

// Whether the directory is a trace of ours, or of uftrace's, of any version.
bool is_trace(const char *path);
bool is_uftrace_directory(const char *path);

struct error *trace_open(const char *path, struct trace **ret);
// Unless they are needed, the trace may lack the values of its calls.
struct error *trace_open_for(const char *path, bool needs_values, struct trace **ret);
// One with no files and an empty catalog. `path` is for messages.
struct trace *trace_create_empty(const char *path);
void trace_close(struct trace *trace);
DEFINE_CLEANUP(struct trace *, trace_close)
#define _cleanup_trace_ _cleanup_(trace_close_pointer)

// For a reader that follows a live trace chunk by chunk: brings the catalog and `events_size` up
// to date. The index and the extents stay as they were.
struct error *trace_refresh(struct trace *trace);

bool trace_read_events(const struct trace *trace, void *bytes, size_t size, uint64_t offset);
// Whether the section there is one that a live recorder has not finished.
bool trace_is_being_written(const struct trace *trace, uint64_t offset);
// Where the next thing that looks like a section starts, or `events_size`.
uint64_t trace_find_section(const struct trace *trace, uint64_t offset);

// A step of opening, once the catalog is read: fills in the extents, and what the index lacks.
void trace_find_chunks(struct trace *trace);
// Copies up to `count` entries, from number `first` on. Returns how many.
size_t trace_read_index(const struct trace *trace, uint64_t first, struct index_entry *entries,
			size_t count);

void trace_note_damaged_chunk(struct trace *trace, uint64_t offset);

// Whether calls or their names are missing, as far as the trace has been read.
bool trace_has_gaps(const struct trace *trace);

// Warns of what is missing or damaged, as far as the trace has been read.
void trace_warn_of_gaps(const struct trace *trace);
