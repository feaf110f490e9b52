// What the parts of the writer share: writer.c keeps the files and the catalog, writer_chunks.c
// encodes events, and writer_bounds.c drops the oldest.
#pragma once

#include <zstd.h>

#include "trace/format.h"
#include "trace/writer.h"

enum {
	CHUNK_EVENTS = 32 << 10,
	CHUNK_DATA_BYTES = 256 << 10, // a chunk takes no further note once it has so many
	FLUSH_BYTES = 256 << 10,
};

struct trace_writer {
	char *path; // NULL if it has no files
	const struct trace_sink *sink; // or NULL
	bool discards_events;
	struct bounds *bounds; // NULL if it keeps everything
	size_t chunk_events, chunk_data_bytes, flush_bytes; // less than usual within small bounds
	uint64_t latest_time; // in any chunk that has ended
	struct catalog catalog;
	size_t functions_written;
	struct strings type_keys;
	struct map type_ids; // by key
	int fds[FILE_COUNT];
	struct buffer pending[FILE_COUNT];
	uint64_t events_size; // pending bytes included
	uint64_t written[FILE_COUNT];
	int failure; // an errno value
	ZSTD_CCtx *compressor;

	// The chunk being built.
	struct stream_writer *stream;
	struct buffer head;
	uint64_t first_time, time;
	size_t op_count, data_size;
	// Values and their event stay together, so there may be one event more.
	uint16_t ops[2 * (CHUNK_EVENTS + 1)];
	uint8_t data[3 * NUMBER_MAX_BYTES * (CHUNK_EVENTS + 1) + CHUNK_DATA_BYTES + MAX_NOTE_BYTES];
};

// These write out what is pending: of one file, and of all.
void trace_writer_write_file(struct trace_writer *writer, enum file file);
void trace_writer_write_pending(struct trace_writer *writer);
// Moves the chunk being built, if there is one, among the pending bytes.
void trace_writer_end_chunk(struct trace_writer *writer);

// In writer_bounds.c, for a writer that has bounds.
void bounds_free(struct bounds *bounds);
// Takes the pending chunks, and their index.
void bounds_take_chunks(struct trace_writer *writer);
uint64_t bounds_dropped_bytes(const struct bounds *bounds);
void bounds_end_stream(struct trace_writer *writer, uint32_t stream);
// The id of an ended stream that has no chunk left, or 0.
uint32_t bounds_reuse_stream(struct bounds *bounds);
void bounds_forget_images(struct trace_writer *writer, uint32_t newest);
