// The threads of a trace. A thread has one stream for each program that it ran.
#pragma once

#include "trace/reader.h"

struct thread_summary {
	int32_t pid, tid, parent_pid;
	bool is_process;
	bool starts_image;
	uint64_t start;
	uint64_t bytes; // of its events
	char *name; // its last one, safe to print
	ARRAY(uint32_t) streams;
};

struct thread_list {
	ARRAY_FIELDS(struct thread_summary);
};

// In the order in which they began. `selected` is by stream, or NULL for all.
void thread_list_init(struct thread_list *threads, const struct trace *trace, const bool *selected);
void thread_list_deinit(struct thread_list *threads);
#define _cleanup_thread_list_ _cleanup_(thread_list_deinit)

// The time of the thread's last event, or its start if it has none. This reads a chunk.
uint64_t thread_end_time(const struct thread_summary *thread, struct trace *trace);

// The name of the program that the stream ran in, safe to print. The caller frees it.
char *stream_program_name(const struct catalog *catalog, uint32_t stream);
