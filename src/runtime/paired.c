#include "runtime/paired.h"

#include "runtime/calls.h"
#include "runtime/lookup.h"
#include "runtime/returns.h"
#include "runtime/stacks.h"
#include "runtime/thread.h"
#include "runtime/unhook.h"

// The stack pointer of the instrumented function, which stands in for its slot.
#define CALLER_STACK() ((uintptr_t)__builtin_dwarf_cfa())

void __cyg_profile_func_enter(void *function, void *caller)
{
	const struct hook *hook = lookup_hook((uintptr_t)function);
	struct hook updated;

	if (!hook || !hook->code || hook_is_unhooked(hook))
		return;

	struct entry entry = {
		.hook = capture_update(hook, &updated),
		.slot = CALLER_STACK(),
		.origin = { (uintptr_t)__builtin_return_address(0), (uintptr_t)caller },
		.function = (uintptr_t)function,
		.return_address = (uintptr_t)caller,
	};

	entry_record(&entry);
}

static bool is_call_of(const struct frame *frame, const void *function)
{
	return (frame->flags & FRAME_PAIRED) && frame->return_address == (uintptr_t)function;
}

static void end_slowly(const void *function, uintptr_t slot)
{
	const struct hook *hook = lookup_hook((uintptr_t)function);
	// A call that began before its function was unhooked still has a frame.
	bool has_frame = hook && hook->code &&
			 (!hook_is_unhooked(hook) || is_call_of(current_thread->top, function));
	struct thread *thread = has_frame ? thread_acquire() : NULL;

	if (!thread)
		return;
	stacks_move_to_slot(thread, slot, (struct range){});

	struct frame *frame = thread->top;

	while (!(frame->flags & FRAME_ROOT) && !is_call_of(frame, function))
		frame = frame->previous;
	if (!(frame->flags & FRAME_ROOT))
		call_end(thread, frame, NULL);
	thread_release(thread);
}

void __cyg_profile_func_exit(void *function, void *caller)
{
	// IFUNC resolvers run before thread-local storage is ready.
	if (!process.pool || process.stopped)
		return;

	struct thread *thread = current_thread;
	struct frame *top = thread->top;
	// This hook may be jumped to after the epilogue, so the slot can be above the frame's.
	uintptr_t slot = CALLER_STACK();
	bool same_stack = slot - top->slot + NEAR_BYTES < 2UL * NEAR_BYTES ||
			  (range_has(thread->stack->range, slot) &&
			   range_has(thread->stack->range, top->slot));

	if (!is_call_of(top, function) || !same_stack || !call_end_quickly(thread, top, NULL))
		end_slowly(function, slot);
}
