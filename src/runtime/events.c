#include "runtime/events.h"

#include <errno.h>
#include <linux/mman.h>
#include <linux/prctl.h>

#include "runtime/modules.h"
#include "runtime/recorder.h"

enum {
	// Behind the limit of a chunk: room for an epoch, an event with its value, and RAW_LOST.
	RESERVED_WORDS = 5,
	// Waking the recorder costs microseconds, so it is woken for several chunks at once.
	CHUNKS_PER_WAKE = 4,
	WAIT_MS = 100,
	STREAMS_PER_SEARCH = 256,
};

// Takes the lowest free chunk, which is the likeliest to be in cache. -1 if there is none.
static int32_t claim_between(uint32_t first, uint32_t end, bool *some_are_full)
{
	struct pool *pool = process.pool;

	for (uint32_t index = first; index < end; index++) {
		uint8_t state = atomic_load_explicit(&pool->states[index], memory_order_relaxed);

		*some_are_full |= state == CHUNK_FULL;
		if (state != CHUNK_FREE ||
		    !atomic_compare_exchange_strong(&pool->states[index], &state, CHUNK_CLAIMED))
			continue;
		for (uint32_t used = pool->chunks_used; used <= index;)
			atomic_compare_exchange_weak(&pool->chunks_used, &used, index + 1);
		return (int32_t)index;
	}
	return -1;
}

// The recorder cannot ask after the threads of another pid namespace, so they look for each other.
static void mark_ended_neighbours(void)
{
	struct pool *pool = process.pool;

	if (!(process.task_flags & TASK_FOREIGN) || !process.pid_namespace)
		return;
	for (uint32_t index = 0; index < POOL_CHUNKS; index++) {
		volatile struct pool_task *task = &pool->headers[index].task;

		if (pool->states[index] != CHUNK_ACTIVE)
			continue;

		// The chunk may change hands at any moment. The ids are those of `stream` if it is
		// active before they are read, and still has the chunk after.
		uint32_t stream = task->stream;

		atomic_thread_fence(memory_order_acquire);
		if (pool->states[index] == CHUNK_ACTIVE &&
		    task->pid_namespace == process.pid_namespace &&
		    system_call(tgkill, task->pid, task->tid, 0) == -ESRCH &&
		    pool->states[index] == CHUNK_ACTIVE && task->stream == stream)
			pool->headers[index].ended_stream = stream + 1;
	}
}

static int32_t claim_chunk(bool large, bool may_wait)
{
	struct pool *pool = process.pool;

	for (bool reaped = false; recorder_is_listening();) {
		uint32_t vacancy = pool->vacancy;
		bool some_are_full = false;
		int32_t index = large ? claim_between(0, LARGE_CHUNKS, &some_are_full) : -1;

		if (index < 0 && !(some_are_full && may_wait))
			index = claim_between(LARGE_CHUNKS, POOL_CHUNKS, &some_are_full);
		if (index >= 0)
			return index;

		// With no chunk full, threads hold them all. Some of those may have ended; if
		// none has, waiting could be for ever.
		if (!some_are_full && may_wait)
			mark_ended_neighbours();
		pool->starved = !some_are_full;
		if (!may_wait || (!some_are_full && reaped)) {
			recorder_wake();
			break;
		}
		recorder_await(&pool->vacancy, vacancy, WAIT_MS);
		reaped = !some_are_full && !pool->starved;
	}
	return -1;
}

static void write_to(struct thread *thread, uint64_t *words, size_t count)
{
	thread->cursor = words;
	thread->limit = words + count - RESERVED_WORDS;
	thread->values_limit = thread->chunk < 0 ? NULL : thread->limit - MOST_REGISTER_WORDS;
	thread_forget_epoch(thread);
}

static void open_chunk(struct thread *thread, int32_t index)
{
	struct pool *pool = process.pool;
	struct chunk_header *header = &pool->headers[index];
	uint64_t *words = pool_chunk_words(pool, index);

	// One system call is cheaper than a fault in every page, and is charged to one function.
	if (index < LARGE_CHUNKS && !fork_guard.chunk_mapped[index]) {
		system_call(madvise, words, sizeof(pool->large[0]), MADV_POPULATE_WRITE);
		fork_guard.chunk_mapped[index] = true;
	}
	words[0] = 0;
	system_call(prctl, PR_GET_NAME, thread->task.name);
	header->task = thread->task;
	header->sequence = thread->sequence++;
	header->base = (uintptr_t)words;
	header->position = header->committed = (uintptr_t)words;
	pool->states[index] = CHUNK_ACTIVE;

	thread->chunk = index;
	thread->published = &header->position;
	write_to(thread, words, pool_chunk_capacity(index));
}

static void put_word(struct thread *thread, uint64_t word)
{
	*thread->cursor++ = word;
}

static void publish(struct thread *thread)
{
	atomic_store_explicit(thread->published, (uintptr_t)thread->cursor, memory_order_release);
	atomic_store_explicit(thread->published + PUBLISHED_AT_COMMITTED / sizeof(uint64_t),
			      (uintptr_t)thread->cursor, memory_order_release);
}

static void hand_in_chunk(struct thread *thread)
{
	publish(thread);
	thread->published = &thread->unused_word;
	process.pool->states[thread->chunk] = CHUNK_FULL;
	if (++process.pool->full_chunks >= CHUNKS_PER_WAKE)
		recorder_wake();
	thread->chunk = -1;
}

// SCRATCH_AREAS or more if the thread's scratch words are its own, or it has none.
static size_t scratch_index(const struct thread *thread)
{
	return ((uintptr_t)thread->scratch - (uintptr_t)process.pool->scratch) /
	       sizeof(struct scratch_area);
}

void events_count_lost(struct thread *thread, const uint64_t *end)
{
	size_t area = scratch_index(thread);
	uint64_t calls = 0;
	size_t count = 0;

	if (thread->chunk >= 0 || !thread->limit || !thread->scratch)
		return;
	for (; count < SCRATCH_WORDS && thread->scratch + count < end; count++)
		calls += thread->scratch[count] >> 32 >= RAW_ENTRY;
	thread->lost_calls += calls;
	if (area < SCRATCH_AREAS)
		process.pool->scratch[area].counted += calls * SCRATCH_CALL + SCRATCH_CLEARING;
	else
		process.pool->lost_calls += calls;
	memset(thread->scratch, 0, count * sizeof(*thread->scratch));
	if (area < SCRATCH_AREAS)
		process.pool->scratch[area].counted -= SCRATCH_CLEARING;
}

static uint64_t last_resort[SCRATCH_WORDS];

static uint64_t *claim_scratch(void)
{
	// What comes after the end of the recording is no loss.
	if (process.stopped)
		return last_resort;

	uint32_t index = process.pool->scratch_claims++;

	if (index < SCRATCH_AREAS)
		return process.pool->scratch[index].words;
	return allocate(sizeof(last_resort)) ?: last_resort;
}

static void start_dropping(struct thread *thread)
{
	if (!thread->scratch)
		thread->scratch = claim_scratch();
	write_to(thread, thread->scratch, SCRATCH_WORDS);
}

void events_start_stream(struct thread *thread)
{
	thread->task.stream = process.pool->streams++;
	thread->task.start_ticks = read_clock();
	thread->task.image = process.image;
	thread->task.pid_namespace = process.pid_namespace;
	if (thread->task.stream % STREAMS_PER_SEARCH == STREAMS_PER_SEARCH - 1)
		mark_ended_neighbours();
	if ((thread->task.flags & TASK_FORKED) && scratch_index(thread) < SCRATCH_AREAS)
		thread->scratch = NULL; // the parent's
	events_forget_stream(thread);
}

void events_forget_stream(struct thread *thread)
{
	if (thread->scratch == last_resort ||
	    (process.stopped && scratch_index(thread) < SCRATCH_AREAS))
		thread->scratch = NULL; // of a recording that is over
	thread->sequence = 0;
	thread->chunk = -1;
	thread->lost_calls = 0;
	thread->tracing_off = false;
	thread->cursor = thread->limit = thread->values_limit = NULL;
	thread->watched_cpu = 0;
	thread->published = &thread->unused_word;
	thread_forget_epoch(thread);
}

// A thread with no chunk needs nothing: open_chunk() asks the kernel for its name.
void events_rename_thread(int32_t tid, const char *name)
{
	struct pool *pool = process.pool;

	for (uint32_t index = 0; pool && index < pool->chunks_used; index++) {
		struct pool_task *task = &pool->headers[index].task;

		if (pool->states[index] != CHUNK_ACTIVE || task->tid != tid ||
		    task->pid_namespace != process.pid_namespace)
			continue;
		for (size_t i = 0; i + 1 < sizeof(task->name); i++) {
			task->name[i] = name[i];
			if (!name[i])
				break;
		}
	}
}

void events_make_room(struct thread *thread)
{
	if (thread->cursor < thread->limit)
		return;
	if (thread->limit && thread->chunk < 0) {
		events_count_lost(thread, thread->cursor);
		start_dropping(thread);
		return;
	}

	int32_t index = claim_chunk(thread->limit != NULL, !process.settings.drop_when_full);

	if (thread->chunk >= 0) {
		if (index < 0) {
			// A time of zero counts as that of the event before.
			put_word(thread, RAW_EVENT(RAW_LOST, 0));
			put_word(thread, 0);
		}
		hand_in_chunk(thread);
	}
	if (index >= 0)
		open_chunk(thread, index);
	else
		start_dropping(thread);
	// The threads that make the most calls come here the most often.
	if (process.settings.has_budget && index >= 0)
		modules_follow_budget();
}

bool events_recover(struct thread *thread)
{
	if (thread->chunk >= 0 || !thread->limit || thread->cursor < thread->limit)
		return false;

	int32_t index = claim_chunk(true, false);
	if (index < 0)
		return false;

	events_count_lost(thread, thread->cursor);
	open_chunk(thread, index);
	events_log_value(thread, RAW_LOST, thread->lost_calls);
	thread->lost_calls = 0;
	events_log(thread, thread->tracing_off ? RAW_TRACE_OFF : RAW_TRACE_ON);
	return true;
}

static void open_epoch(struct thread *thread)
{
	events_make_room(thread);
	if (thread->epoch == epoch_of(thread->now))
		return;
	put_word(thread, RAW_EVENT(RAW_EPOCH, thread->now >> 32));
	if (process.stopped)
		return;
	thread->epoch = epoch_of(thread->now);
	if (thread->restartable && process_has_fast_path())
		thread->fast_epoch = thread->epoch;
}

void events_log(struct thread *thread, uint32_t code)
{
	open_epoch(thread);
	put_word(thread, RAW_EVENT(code, thread->now));
	publish(thread);
}

void events_log_value(struct thread *thread, uint32_t code, uint64_t value)
{
	open_epoch(thread);
	put_word(thread, RAW_EVENT(code, thread->now));
	put_word(thread, value);
	publish(thread);
}

void events_log_words(struct thread *thread, uint32_t code, const uint64_t *words, size_t count)
{
	for (size_t part; count; count -= part) {
		events_make_room(thread);
		// Among dropped events, they would be counted as calls.
		if (thread->chunk < 0)
			return;
		part = count < RAW_MOST_WORDS ? count : RAW_MOST_WORDS;
		if (thread->cursor + part > thread->limit)
			part = thread->limit - thread->cursor;
		put_word(thread, RAW_VALUES_HEADER(RAW_PIECE, code, part));
		for (size_t i = 0; i < part; i++)
			put_word(thread, *words++);
		publish(thread);
	}
}
