// What the files behind stacks.h share.
#pragma once

#include "runtime/stacks.h"

// Parked fibers, by their name, or else by the page of their innermost slot.
enum { PARKED_BUCKETS = 4096 };
extern struct stack *parked_stacks[PARKED_BUCKETS];

static inline struct stack **parked_bucket(uintptr_t slot)
{
	return &parked_stacks[hash_address(slot / PAGE_BYTES) % PARKED_BUCKETS];
}

// For a fiber whose outermost call is below `slot`. NULL if there is no memory.
struct stack *stack_create(uintptr_t slot);
void stacks_switch_to(struct thread *thread, struct stack *stack);
// As stacks_abandon(), with the reason.
void stacks_end_inside(struct thread *thread, struct frame *keep, uint32_t code,
		       enum ending ending);
