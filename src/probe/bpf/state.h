// The program's maps, and what it keeps for each thread.
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "probe/bpf/shared.h"

const volatile struct probe_config config SEC(".rodata.config") = {};
struct probe_status status SEC(".data.status") = {};

// The calls that are open on a thread's own stack, or on a fiber's.
struct stack {
	__u64 id;
	__u32 depth;
	__u32 selected; // how many of them
	__u32 unkept; // further ones, above those, that did not fit in the map
	__u32 unused;
};

// Where the interpreter keeps a call, for the pairings that go by that. Levels grow inwards.
struct place {
	__u64 context;
	__s64 level;
};

struct frame {
	__u64 key; // 0 once it has ended beneath calls that are still open
	__u64 start;
	__u64 credited; // see struct recursion
	struct place place;
	__u32 depth; // among the selected calls
	__u8 is_selected;
	__u8 takes_any_name; // at its return
	__u16 has_near_recursion;
};

// A method that is open on a stack. Time inside it counts once, however deep it recurses.
struct recursion {
	__u64 credited; // the time that its calls have added to the row
	__u64 open;
	__u64 key; // of a near one
};

// Most calls are near the bottom of a thread's own stack. They are kept with the thread, since
// adding to a map costs as much as all the rest.
enum { NEAR_FRAMES = 48, NEAR_RECURSIONS = 64 };

struct stack_key {
	__u64 stack;
	__u64 item; // a depth, or a method's key
};

// A probe can be preempted, so the room to work in belongs to the thread and not to the CPU.
struct thread {
	struct stack stack; // the one that it runs on
	struct stack own; // while that is a fiber's
	__u64 fiber;
	__u64 granule, own_low, own_high;
	__u64 interpreter;
	__u64 forwarded; // the stack pointer with which an inner allocation function will begin
	__u64 object_size; // for the ROLE_OBJECT to come
	__u64 syscall, syscall_start;
	__u64 now, stack_pointer; // of this event
	struct place place; // likewise
	__u32 tid;
	__u32 lost;
	__u32 has_switched; // this event is the first on a fiber since it last ran
	__u32 class_length, method_length;
	__u32 unused;
	__u64 registers[REGISTER_WORDS];
	struct frame near_frames[NEAR_FRAMES];
	struct recursion near_recursions[NEAR_RECURSIONS]; // by key, if its place is free
	char text[NAME_PIECES * PIECE_SIZE]; // the class and the method, each with a zero byte
};

// The loader sets the sizes.
#define HASH_MAP(name, key_type, value_type)          \
	struct {                                      \
		__uint(type, BPF_MAP_TYPE_HASH);      \
		__uint(map_flags, BPF_F_NO_PREALLOC); \
		__uint(max_entries, 1);               \
		__type(key, key_type);                \
		__type(value, value_type);            \
	} name SEC(".maps")

typedef char piece[PIECE_SIZE];

HASH_MAP(rows, __u64, struct row);
HASH_MAP(pieces, struct piece_key, piece);
HASH_MAP(frames, struct stack_key, struct frame);
HASH_MAP(recursions, struct stack_key, struct recursion);
HASH_MAP(suspended, __u64, struct stack);
HASH_MAP(granules, __u64, __u64);

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct probe_site);
} sites SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} ring SEC(".maps");

// Keeps the compiler from folding away a bound that the kernel's verifier needs to see.
#define opaque(variable) asm volatile("" : "+r"(variable))

static __always_inline void fall_short(enum shortfall kind, __u64 amount)
{
	__sync_fetch_and_add(&status.shortfalls[kind], amount);
}

// The thread's id, or 0 if it is not the target's or tracing is off.
static __always_inline __u32 target_thread(void)
{
	struct bpf_pidns_info ids = {};

	if (!config.namespace_inode) {
		__u64 both = bpf_get_current_pid_tgid();

		ids = (struct bpf_pidns_info){ .pid = both, .tgid = both >> 32 };
	} else {
		bpf_get_ns_current_pid_tgid(config.namespace_device, config.namespace_inode, &ids,
					    sizeof(ids));
	}
	return ids.tgid == config.pid && status.enabled ? ids.pid : 0;
}

static __always_inline struct thread *known_thread(void)
{
	return bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL, 0);
}

// NULL if the thread is not the target's, or tracing is off. Only the target's threads get a state,
// and a child inherits none, so one that has it need not be asked for its process again.
static __always_inline struct thread *thread_state(void)
{
	struct thread *thread = status.enabled ? known_thread() : NULL;
	__u32 tid = thread ? 0 : target_thread();

	if (!tid)
		return thread;
	thread = bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL,
				      BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!thread) {
		fall_short(SHORT_NO_THREAD, 1);
		return NULL;
	}
	thread->tid = tid;
	// No fiber's id, which comes from an address, has the top bit.
	thread->stack.id = __sync_fetch_and_add(&status.threads, 1) | 1ULL << 63;
	return thread;
}

// These give 0 where there is no such memory.
static __always_inline __u64 user_word(__u64 address)
{
	__u64 value;

	bpf_probe_read_user(&value, sizeof(value), (const void *)address);
	return value;
}

static __always_inline __s32 user_int(__u64 address)
{
	__s32 value;

	bpf_probe_read_user(&value, sizeof(value), (const void *)address);
	return value;
}
