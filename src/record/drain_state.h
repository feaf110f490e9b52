// What the parts of the drain share: drain.c takes events, drain_kernel.c weaves in the kernel's,
// and drain_endings.c closes streams.
#pragma once

#include "record/deaths.h"
#include "record/drain.h"
#include "record/intake.h"

// A thread's stream, while it lasts.
struct source {
	struct pool_task task;
	uint32_t next_sequence;
	ARRAY(uint32_t) chunks; // its own, by index
	size_t words_taken; // of the chunk with `next_sequence`
	size_t words_seen; // there, at the last look
	uint64_t alive_at;
	bool leaving;
	struct intake intake;
	struct kernel_thread *kernel; // or NULL
	size_t woven_depth; // the intake's, before the events that are being sifted
	bool is_caught_up; // the last look took every event that it had made
	struct trimmer trimmer;
	struct sieve sieve;
	struct stream_writer writer;
};

struct sources {
	ARRAY_FIELDS(struct source *);
};

struct drain {
	struct pool *pool;
	struct timeline *timeline;
	struct sieve_rules *rules;
	struct trace_writer *writer;
	struct captures *captures;
	struct kernel_feed *kernel; // or NULL
	struct budget *budget; // or NULL
	struct trace_observer observer;
	const struct catalog *catalog;
	pid_t program; // when it dies, its threads are left for drain_note_death() to report
	bool sieved;
	bool has_origin;
	struct trimming trimming;
	bool was_too_deep;
	struct map sources; // by the pool's stream number
	// By pid: a process that has no event after this time ended of its own will.
	struct map farewells;
	struct deaths deaths;
	struct source *owners[POOL_CHUNKS];
	struct events converted, passed, placed;
};

enum appetite { TAKE_FULL, TAKE_WRITTEN, TAKE_ALL };

void drain_store(struct drain *drain, struct source *source, const struct event *events,
		 size_t count);
uint32_t drain_add_stream(struct drain *drain, struct stream stream);
int drain_compare_sources(const void *a, const void *b);
void drain_find_new_chunks(struct drain *drain);
struct events *drain_sift(struct drain *drain, struct source *source, uint64_t kernel_until);
void drain_free_chunk(struct drain *drain, uint32_t index);
bool drain_take_chunks(struct drain *drain, struct source *source, enum appetite appetite);
// Call it before taking what several threads have written: see trace_writer_tail_events().
void drain_take_all_but_tails(struct drain *drain, const struct sources *sources);

// These are in drain_kernel.c.
void drain_claim_kernel_thread(struct drain *drain, struct source *source);
// Before a chunk's words are taken, and after its end is read.
void drain_collect_kernel(struct drain *drain, struct source *source);
void drain_weave(struct drain *drain, struct source *source, uint64_t until);
void drain_write_with_cpus(struct drain *drain, struct source *source, const struct event *events,
			   size_t count);
// intake_write_directly(), up to the kernel's next record.
size_t drain_write_directly(struct drain *drain, struct source *source, const uint64_t *words,
			    size_t count);
// For threads that are quiet but for the kernel: begin, take each one's chunks, and flush it with
// the time that this gives.
uint64_t drain_begin_kernel_round(struct drain *drain);
void drain_flush_kernel(struct drain *drain, struct source *source, uint64_t until);
void drain_end_kernel_thread(struct drain *drain, struct source *source);
// After every source is closed.
void drain_finish_kernel(struct drain *drain);
