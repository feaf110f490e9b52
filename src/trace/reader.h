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
};

struct trace {
	char *path;
	struct catalog catalog;
	struct stream_extent *extents; // one for each stream
	uint64_t chunk_count;
	uint64_t origin; // the time that `elapsed` counts from

	int events_fd, index_fd;
	uint64_t events_size;
	// The index is read from its file as needed, so that memory does not grow with the trace.
	// Entries that the file lacks are rebuilt here.
	uint64_t indexed_chunks;
	ARRAY(struct index_entry) recovered;

	uint64_t damaged_meta_bytes, damaged_event_bytes;
	_Atomic uint64_t damaged_chunks;
};

// Whether the directory is a trace of ours, of any version.
bool is_trace(const char *path);
bool is_uftrace_directory(const char *path);

struct error *trace_open(const char *path, struct trace **ret);
void trace_close(struct trace *trace);
DEFINE_CLEANUP(struct trace *, trace_close)
#define _cleanup_trace_ _cleanup_(trace_close_pointer)

// Copies up to `count` entries, from number `first` on. Returns how many.
size_t trace_read_index(const struct trace *trace, uint64_t first, struct index_entry *entries,
			size_t count);

// Whether calls are missing, as far as the trace has been read.
bool trace_has_gaps(const struct trace *trace);

// Warns of what is missing or damaged, as far as the trace has been read.
void trace_warn_of_gaps(const struct trace *trace);
