// Gives each fiber a stack of calls of its own, so that a suspended one's stay out of the way.
#pragma once

#include "probe/bpf/state.h"

// Fiber 0 is the thread's own stack.
__noinline int switch_to_fiber(struct thread *thread, __u64 fiber)
{
	if (!thread || fiber == thread->fiber)
		return 0;

	__u64 old = thread->fiber;
	struct stack left = thread->stack;

	if (!old)
		thread->own = left;
	else if (left.depth && bpf_map_update_elem(&suspended, &old, &left, BPF_ANY))
		fall_short(SHORT_NO_FRAME, left.depth);

	const struct stack *kept = fiber ? bpf_map_lookup_elem(&suspended, &fiber) : &thread->own;

	thread->stack = kept ? *kept : (struct stack){ .id = fiber };
	if (kept && fiber)
		bpf_map_delete_elem(&suspended, &fiber);
	thread->fiber = fiber;
	thread->has_switched = fiber != 0;
	return 0;
}

static __always_inline __u64 fiber_at(__u64 granule)
{
	const __u64 *fiber = bpf_map_lookup_elem(&granules, &granule);

	return fiber ? *fiber : 0;
}

// The main thread's stack is known. Another thread's is taken to be where it is first seen.
static __always_inline bool is_on_own_stack(struct thread *thread, __u64 granule)
{
	if (thread->tid == config.pid)
		return thread->stack_pointer >= config.main_stack_low &&
		       thread->stack_pointer < config.main_stack_high;
	if (!thread->own_high)
		thread->own_low = thread->own_high = granule;
	if (granule + 1 == thread->own_low)
		thread->own_low = granule;
	if (granule - 1 == thread->own_high)
		thread->own_high = granule;
	return granule >= thread->own_low && granule <= thread->own_high;
}

// For fibers that have machine stacks. The parts in use of two such stacks lie several granules
// apart, so neighbouring granules belong to one fiber, which is named after its first. If C code
// skips a granule, the calls beyond look like a fiber's, and are still paired rightly.
__noinline int follow_machine_stack(struct thread *thread)
{
	if (!thread)
		return 0;

	__u64 granule = thread->stack_pointer >> GRANULE_BITS, fiber = 0;

	if (granule == thread->granule)
		return 0;
	thread->granule = granule;
	if (!is_on_own_stack(thread, granule) && !(fiber = fiber_at(granule))) {
		fiber = fiber_at(granule + 1) ?: fiber_at(granule - 1) ?: granule;
		bpf_map_update_elem(&granules, &granule, &fiber, BPF_ANY);
	}
	return switch_to_fiber(thread, fiber);
}
