// The runtime's state: per call, per stack, per thread and per process.
//
// There are three ways to change it. hooks.S handles the ordinary call. calls.c, returns.c and
// methods.c handle the rest of what is frequent, through cpu_commit(). Everything else happens
// between thread_acquire() and thread_release(), with signals blocked and the process's lock held.
#pragma once

#include <time.h>

#include "abi/pool.h"
#include "runtime/system.h"

// The runtime is built twice: for the loader, and to be put into a process with ptrace.
#ifdef INJECTED
#include "runtime/arch/x86_64/injected.h"
enum { IS_INJECTED = true };
#else
enum { IS_INJECTED = false };
#endif

// What a function's recipe means for its hook. All is 0 without one.
struct hook_capture {
	uint32_t header; // the low half of the entry's RAW_VALUES, or 0 if it copies nothing
	uint8_t bytes; // of that word and the registers after it
	uint8_t vectors_at; // the offset of the vector registers there, or 0
	uint16_t frame_flags;
};

// One hooked site.
struct hook {
	uintptr_t body; // where the program goes on
	uint32_t code; // of its entry event, or 0 if it has none
	struct hook_capture capture;
	uint8_t kind;
	uint8_t quirk;
	struct action action;
};

// The low halves of two addresses of a call with paired hooks. Calls that were inlined into one
// function have the same caller.
struct origin {
	uint32_t site; // of the entry hook
	uint32_t caller; // the return address
};

// One open call. The first two fields are laid out as a frame-pointer record. With FRAME_PAIRED
// they hold the call's origin and the address of the function, and with FRAME_METHOD the method
// and the call's key.
struct frame {
	union {
		uintptr_t saved_bp;
		struct origin origin;
		struct method *method;
	};
	uintptr_t return_address;
	uintptr_t slot; // the address of the return address
	uint64_t *position; // where the next event goes, while this frame is innermost
	struct scope scope;
	uint32_t code;
	uint16_t flags;
	uint16_t tail_calls;
	struct frame *next; // the callee's frame, or a spare one
	struct frame *previous;
};

struct range {
	uintptr_t low, high;
};

static inline bool range_has(struct range range, uintptr_t address)
{
	return address >= range.low && address < range.high;
}

enum stack_state {
	STACK_OWN, // the stack that a thread was created with
	STACK_RUNNING, // a fiber that `thread` was last seen on
	STACK_PARKED, // a fiber that waits to be resumed
	STACK_ABANDONED, // frames that `thread` seems to have left for good
};

// Why frames were abandoned: a hook saw them left, or later calls took their place on the stack.
enum ending { ENDING_SEEN, ENDING_PRESUMED, ENDING_COUNT };

struct stack {
	struct frame root;
	struct frame *top; // while no thread runs on it
	struct thread *thread;
	struct stack *link; // among parked, abandoned or free stacks
	struct range range; // empty if unknown
	uint64_t id; // of a fiber
	uintptr_t name; // of a fiber that an interpreter's hook switches to; otherwise 0
	enum stack_state state;
	enum ending ending; // of abandoned frames
	uint32_t frame_count; // likewise
};

// Abandoned frames, which are not reused for a while.
struct quarantine {
	struct stack *oldest, *newest;
	uint32_t frame_count;
};

// One of perf_event_open().
struct counter {
	uint64_t id;
	int32_t fd;
	int32_t failure; // a negative errno value
	uint32_t owner; // the stream that opened it, plus one
};

enum { COUNTERS_PER_READING = 2 };
enum { SETJMP_MEMORY = 16, EPOCH_NONE = UINT32_MAX };

struct thread {
	struct frame *top;
	uint64_t *limit; // an event fits before this position
	_Atomic uint64_t *published;
	_Atomic uint64_t *section; // the kernel's pointer to the current restartable sequence
	uint32_t fast_epoch; // `epoch`, or EPOCH_NONE to keep hooks.S out
	uint32_t epoch; // the high half of the clock in the last RAW_EPOCH, plus the fork key
	_Atomic uintptr_t skip_floor; // stubs skip no call below it, which may be on another stack
	uint64_t *values_limit; // so do all registers and an event. NULL while events are dropped
	bool restartable; // without the kernel's help, every change needs signals blocked
	bool tracing_off; // as its events last said
	bool own_range_final;
	bool lacks_stream; // its last was in an earlier recording
	uint32_t generation;
	uintptr_t pointer; // its thread pointer

	// Valid between thread_acquire() and thread_release().
	uint64_t *cursor;
	uint64_t now;
	uint64_t signal_mask;

	struct pool_task task;
	uint32_t sequence; // of its next chunk
	int32_t chunk; // -1 before the first, and while events go to `scratch`
	uint64_t *scratch;
	uint64_t lost_calls;
	// `published` and `section` point here when there is nothing better.
	_Atomic uint64_t unused_word, unused_committed;

	struct stack *stack;
	struct stack own;
	struct range signal_stack;
	uint64_t robbed_at; // when another thread took over the fiber that this one was last seen on
	struct quarantine quarantines[ENDING_COUNT];

	struct {
		uintptr_t buffer;
		uint32_t code;
	} setjmps[SETJMP_MEMORY];

	uint32_t watched_cpu; // as its events last said, plus one
	struct counter counters[READING_KINDS - READING_CYCLES][COUNTERS_PER_READING];

	// A vfork() child shares its parent's thread pointer, and borrows a struct thread from it.
	struct thread *vfork_child, *vfork_parent;
	uint64_t vfork_signal_mask;

	struct thread *link; // among all threads of the process
};

struct process {
	struct pool *pool; // NULL until the runtime has joined
	struct pool_settings settings;
	int32_t pool_id;
	bool has_pool; // or else zeroed memory stands in its place
	bool is_late; // it joined while it was running
	bool is_static;
	bool stopped;
	_Atomic bool fibers_seen;
	_Atomic bool finishing; // the recording ends after the next exit, or before the next entry
	uint32_t image;
	uint32_t generation; // counts forks
	uint32_t recordings; // that it has joined
	uint32_t task_flags;
	uint32_t pid_namespace;
	int32_t pid, parent_pid;
	struct mailbox *unanswered; // a request that it gave up waiting for
	int64_t restart_offset; // as in struct injected_orders
	uintptr_t first_thread_pointer;
	struct range first_stack;
	struct thread *threads;
	int (*clock_gettime)(clockid_t clock, struct timespec *time); // the vDSO's, or NULL
};

// The kernel wipes this page in a forked child, however the fork was made.
struct fork_guard {
	_Alignas(LARGEST_PAGE_BYTES) uint32_t key; // far above any high half of a clock
	_Atomic uint32_t lock;
	bool chunk_mapped[LARGE_CHUNKS];
};

#pragma GCC visibility push(hidden)
extern struct process process;
extern struct fork_guard fork_guard;
extern struct thread no_thread;
// `current_thread` starts as &no_thread, which fails every check of the fast paths.
#ifdef INJECTED
#define current_thread (cpu_owns_stored_thread() ? cpu_stored_thread() : &no_thread)
#define set_current_thread(thread) cpu_store_thread(thread)
#else
extern __thread struct thread *current_thread __attribute__((tls_model("initial-exec")));
#define set_current_thread(thread) (current_thread = (thread))
#endif
#pragma GCC visibility pop

static inline bool process_has_fast_path(void)
{
	return process.settings.use_counter && !process.settings.switched;
}

static inline uint64_t read_clock(void)
{
	struct timespec now = {};

	if (likely(process.settings.use_counter))
		return read_cycle_counter();
	if (process.clock_gettime)
		process.clock_gettime(process.settings.clock, &now);
	else
		system_call(clock_gettime, process.settings.clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static inline uint32_t epoch_of(uint64_t ticks)
{
	return (uint32_t)(ticks >> 32) + fork_guard.key;
}

// Its next event then takes the slow path, which logs RAW_EPOCH first.
static inline void thread_forget_epoch(struct thread *thread)
{
	thread->epoch = thread->fast_epoch = EPOCH_NONE;
}

#define ASSERT_OFFSET(type, field, offset) \
	_Static_assert(offsetof(struct type, field) == (offset), "see layout.h")
ASSERT_OFFSET(frame, saved_bp, FRAME_AT_BP);
ASSERT_OFFSET(frame, return_address, FRAME_AT_RETURN);
ASSERT_OFFSET(frame, slot, FRAME_AT_SLOT);
ASSERT_OFFSET(frame, position, FRAME_AT_POSITION);
ASSERT_OFFSET(frame, scope, FRAME_AT_SCOPE);
ASSERT_OFFSET(frame, code, FRAME_AT_CODE);
ASSERT_OFFSET(frame, flags, FRAME_AT_FLAGS);
ASSERT_OFFSET(frame, tail_calls, FRAME_AT_TAIL_CALLS);
ASSERT_OFFSET(frame, next, FRAME_AT_NEXT);
ASSERT_OFFSET(frame, previous, FRAME_AT_PREVIOUS);
ASSERT_OFFSET(chunk_header, committed,
	      offsetof(struct chunk_header, position) + PUBLISHED_AT_COMMITTED);
ASSERT_OFFSET(thread, unused_committed,
	      offsetof(struct thread, unused_word) + PUBLISHED_AT_COMMITTED);
ASSERT_OFFSET(thread, top, THREAD_AT_TOP);
ASSERT_OFFSET(thread, limit, THREAD_AT_LIMIT);
ASSERT_OFFSET(thread, published, THREAD_AT_PUBLISHED);
ASSERT_OFFSET(thread, section, THREAD_AT_SECTION);
ASSERT_OFFSET(thread, fast_epoch, THREAD_AT_FAST_EPOCH);
ASSERT_OFFSET(thread, skip_floor, THREAD_AT_SKIP_FLOOR);
ASSERT_OFFSET(thread, values_limit, THREAD_AT_VALUES_LIMIT);
ASSERT_OFFSET(hook, body, HOOK_AT_BODY);
ASSERT_OFFSET(hook, code, HOOK_AT_CODE);
ASSERT_OFFSET(hook, capture.header, HOOK_AT_VALUES_HEADER);
ASSERT_OFFSET(hook, capture.bytes, HOOK_AT_VALUES_BYTES);
ASSERT_OFFSET(hook, capture.vectors_at, HOOK_AT_VECTORS_AT);
ASSERT_OFFSET(hook, capture.frame_flags, HOOK_AT_FRAME_FLAGS);
