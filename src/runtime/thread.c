#include "runtime/thread.h"

#include <errno.h>
#include <linux/rseq.h>

#include "abi/injection.h"
#include "runtime/events.h"
#include "runtime/peek.h"
#include "runtime/process.h"
#include "runtime/stacks.h"

#define PLACEHOLDER(self)                                                                      \
	{                                                                                      \
		.top = &(self).own.root, .stack = &(self).own, .section = &(self).unused_word, \
		.epoch = EPOCH_NONE, .fast_epoch = EPOCH_NONE,                                 \
		.own.root = { .flags = FRAME_ROOT, .scope.depth_left = DEPTH_UNLIMITED },      \
	}

struct thread no_thread = PLACEHOLDER(no_thread);
// Stands for several tasks with one thread pointer. Only their ids tell them apart.
static struct thread several_threads = PLACEHOLDER(several_threads);

static struct rseq *take_restart_area(int64_t offset)
{
	struct rseq *area = (struct rseq *)(cpu_thread_pointer() + offset);

	return (int32_t)area->cpu_id >= 0 ? area : NULL;
}

static struct rseq *register_restart_area(struct rseq *area)
{
	long result = system_call(rseq, area, 32, 0, RESTART_SIGNATURE);

	return result == 0 || result == -EBUSY ? area : NULL;
}

#ifdef INJECTED
static struct rseq *find_restart_area(void)
{
	int64_t offset = process.restart_offset ?: TCB_AT_RESTART_AREA;

	if (offset == TCB_AT_RESTART_AREA)
		return register_restart_area((struct rseq *)(cpu_thread_pointer() + offset));
	return offset == NO_RESTART_AREA ? NULL : take_restart_area(offset);
}

// A control block that glibc keeps for a later thread passes the state on to that one alone.
static bool is_still_stored(const struct thread *thread)
{
	uintptr_t stored = 0;

	peek(&stored, thread->pointer + TCB_AT_THREAD, sizeof(stored), 0);
	return stored == (uintptr_t)thread;
}

// What the last owner of this control block left in it: an ended thread, or this one before a fork.
static struct thread *find_left_behind(void)
{
	struct thread *thread = current_thread == &no_thread ? cpu_stored_thread() : NULL;

	return thread && thread->pointer == cpu_thread_pointer() ? thread : NULL;
}
#else
__thread struct thread *current_thread = &no_thread;

// glibc registers an area for restartable sequences since 2.35.
extern const ptrdiff_t __rseq_offset __attribute__((weak, visibility("default")));
extern const unsigned int __rseq_size __attribute__((weak, visibility("default")));

static struct rseq *find_restart_area(void)
{
	static __thread struct rseq ours __attribute__((tls_model("initial-exec")));

	// A thread can have one area. Who turns glibc's off wants it for the program.
	if (&__rseq_size)
		return __rseq_size ? take_restart_area(__rseq_offset) : NULL;
	return register_restart_area(&ours);
}

// Thread-local storage starts afresh with each thread.
static bool is_still_stored(const struct thread *thread)
{
	return false;
}

static struct thread *find_left_behind(void)
{
	return NULL;
}
#endif

static void set_restart_area(struct thread *thread, struct rseq *area)
{
	thread->restartable = area;
	thread->section = area ? (_Atomic uint64_t *)&area->rseq_cs : &thread->unused_word;
}

void thread_reset(struct thread *thread)
{
	uintptr_t pointer = cpu_thread_pointer();

	stacks_reset(thread);
	set_restart_area(thread, find_restart_area());
	thread->generation = process.generation;
	thread->pointer = pointer;
	thread->skip_floor = UINTPTR_MAX;
	thread->robbed_at = 0;
	thread->signal_stack = (struct range){};

	// A later thread's stack ends at its thread pointer. Its other end is found when needed.
	thread->own_range_final = pointer == process.first_thread_pointer;
	thread->own.range = thread->own_range_final ?
				    process.first_stack :
				    (struct range){ pointer & -(uintptr_t)PAGE_BYTES, pointer };
}

static void start_stream(struct thread *thread, int32_t pid, int32_t parent_pid, bool forked)
{
	thread->task.pid = pid;
	thread->task.parent_pid = parent_pid;
	thread->task.tid = (int32_t)system_call(gettid);
	thread->task.flags = process.task_flags | (forked ? TASK_FORKED : 0);
	thread->generation = process.generation;
	thread->lacks_stream = false;
	events_start_stream(thread);
}

void threads_forget_recording(void)
{
	for (struct thread *thread = process.threads; thread; thread = thread->link) {
		events_forget_stream(thread);
		stacks_silence(thread);
		thread->lacks_stream = true;
		thread->skip_floor = UINTPTR_MAX;
		thread->robbed_at = 0;
		memset(thread->setjmps, 0, sizeof(thread->setjmps));
	}
	stacks_silence_parked();
}

// No hook runs when a thread ends, so each new thread looks at a few others in turn.
// State from before a fork is left alone: it is not known which thread came along.
static struct thread *find_ended_thread(void)
{
	static struct thread *candidate;

	for (int tries = 0; tries < 4 && process.threads; tries++) {
		struct thread *thread = candidate ?: process.threads;

		candidate = thread->link;
		if (thread->generation == process.generation &&
		    system_call(tgkill, thread->task.pid, thread->task.tid, 0) == -ESRCH &&
		    !is_still_stored(thread))
			return thread;
	}
	return NULL;
}

static struct thread *create_thread(void)
{
	struct thread *thread = find_left_behind() ?: find_ended_thread();
	int32_t pid = (int32_t)system_call(getpid);
	bool cloned = pid != process.pid;

	if (thread && thread->generation == process.generation)
		events_count_lost(thread, thread->top->position);
	if (!thread) {
		thread = process_allocate(sizeof(*thread));
		if (!thread)
			return NULL;
		thread->link = process.threads;
		process.threads = thread;
	}
	thread_reset(thread);
	start_stream(thread, pid, cloned ? process.pid : process.parent_pid,
		     (cloned || process.generation > 1) && system_call(gettid) == pid);
	thread->top->position = NULL;
	return thread;
}

static struct thread *find_own_thread(void)
{
	struct thread *left = find_left_behind();

	if (left && left->generation != process.generation && system_call(gettid) == process.pid)
		return left;
	if (current_thread == &no_thread)
		return create_thread();
	if (!thread_is_shared())
		return current_thread;

	int32_t tid = (int32_t)system_call(gettid);
	struct thread *thread = process.threads;

	while (thread && (thread->task.tid != tid || thread->generation != process.generation))
		thread = thread->link;
	if (!thread && (thread = create_thread())) {
		// The thread pointer says nothing of this task's stack.
		thread->own.range = (struct range){ 0, UINTPTR_MAX };
		thread->own_range_final = true;
	}
	return thread;
}

bool thread_is_shared(void)
{
	return current_thread == &several_threads;
}

struct thread *thread_share(void)
{
	struct thread *thread = thread_acquire(), *before = current_thread;

	set_current_thread(&several_threads);
	if (thread)
		thread_release(thread);
	return before;
}

void thread_follow_switch(struct thread *thread)
{
	bool off = process.pool->tracing_off;

	if (off != thread->tracing_off)
		events_log(thread, off ? RAW_TRACE_OFF : RAW_TRACE_ON);
	thread->tracing_off = off;
}

static void catch_up(struct thread *thread)
{
	uint64_t now = read_clock();

	thread->now = now;
	thread->cursor = thread->top->position;
	if (thread->generation != process.generation || thread->lacks_stream) {
		start_stream(thread, process.pid, process.parent_pid,
			     thread->generation != process.generation);
		thread_follow_switch(thread);
		stacks_announce(thread, thread);
	} else if (events_recover(thread)) {
		stacks_announce(thread, thread);
	} else if (thread->robbed_at) {
		thread->now = thread->robbed_at;
		events_log(thread, RAW_SUSPEND);
		thread->now = now;
	}
	thread->robbed_at = 0;
}

static bool lock_unless_finished(uint64_t *mask)
{
	if (process.pool && process.pool->finish_ticks)
		process.stopped = true;
	return process_lock(mask);
}

struct thread *thread_acquire(void)
{
	uint64_t mask;

	if (!lock_unless_finished(&mask))
		return NULL;

	struct thread *thread = find_own_thread();

	if (!thread) {
		process_unlock(mask);
		return NULL;
	}
	if (!thread_is_shared())
		set_current_thread(thread);
	thread->signal_mask = mask;
	catch_up(thread);
	thread_follow_switch(thread);
	return thread;
}

void thread_release(struct thread *thread)
{
	thread->top->position = thread->cursor;
	process_unlock(thread->signal_mask);
}

struct thread *thread_acquire_vfork_child(struct thread *parent)
{
	uint64_t mask;

	if (!lock_unless_finished(&mask))
		return NULL;
	if (!parent->vfork_child)
		parent->vfork_child = process_allocate(sizeof(*parent));

	struct thread *child = parent->vfork_child;

	if (!child) {
		process_unlock(mask);
		return NULL;
	}
	stacks_reset(child);
	set_restart_area(child, NULL); // a child that shares memory does not inherit it
	child->vfork_parent = parent;
	child->signal_mask = mask;
	child->own.range = (struct range){ 0, UINTPTR_MAX };
	child->own.root.scope = parent->top->previous->scope;
	child->now = read_clock();
	start_stream(child, (int32_t)system_call(getpid), parent->task.pid, true);
	set_current_thread(child);
	thread_follow_switch(child);
	stacks_announce(child, parent);
	return child;
}
