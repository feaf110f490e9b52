#include "runtime/returns.h"

#include <unwind.h>

#include "runtime/capture.h"
#include "runtime/change.h"
#include "runtime/controls.h"
#include "runtime/quirks.h"
#include "runtime/stacks.h"
#include "runtime/thread.h"
#include "runtime/watches.h"

// Called from hooks.S.
void call_returned(void *unused, struct registers *registers);
_Unwind_Reason_Code call_unwound(int version, _Unwind_Action actions);

bool call_end_quickly(struct thread *thread, struct frame *frame, const struct registers *registers)
{
	struct change change = begin_change(thread);

	change.new_top = frame->previous;
	if (!thread->restartable || change.top != frame || (frame->flags & FRAME_CONTEXT) ||
	    !((frame->flags & FRAME_SILENT) || prepare_event(thread, &change, RAW_EXIT)))
		return false;
	if (likely(!(frame->flags & FRAME_RESULT)))
		return cpu_commit(thread, &change);
	return capture_commit(thread, &change, &(struct moment){ frame->code, true, registers });
}

void call_log_end(struct thread *thread, const struct frame *frame,
		  const struct registers *registers)
{
	if (process.settings.watches && !(frame->flags & FRAME_SILENT))
		watches_log(thread);
	if (frame->flags & FRAME_RESULT)
		capture_log(thread, &(struct moment){ frame->code, true, registers });
}

void call_end(struct thread *thread, struct frame *frame, const struct registers *registers)
{
	if (!stacks_return_to(thread, frame))
		return;

	struct frame *first = frame;

	while (first->flags & FRAME_TAIL)
		first = first->previous;
	if (frame->flags & FRAME_CONTEXT) {
		call_log_end(thread, frame, registers);
		stacks_abandon(thread, first->previous, RAW_EXIT);
		return;
	}
	while (thread->top != first->previous) {
		call_log_end(thread, thread->top, registers);
		stacks_pop(thread, RAW_EXIT);
	}
	if (process.finishing)
		controls_finish(thread);
}

void call_returned(void *unused, struct registers *registers)
{
	struct frame *frame = (struct frame *)registers->bp;

	if (unlikely(frame->flags & FRAME_VFORK)) {
		quirk_vfork_returned(frame, registers);
		return;
	}
	for (struct thread *thread = current_thread; !process.stopped;) {
		struct frame *jumped_from = frame->flags & FRAME_TAIL ? frame->previous : NULL;

		if (!call_end_quickly(thread, frame, registers)) {
			thread = thread_acquire();
			if (thread) {
				call_end(thread, frame, registers);
				thread_release(thread);
				return;
			}
			break;
		}
		if (!jumped_from)
			return;
		frame = jumped_from;
	}
	if (IS_INJECTED)
		stacks_drop(current_thread, frame);
}

// The trampoline's personality routine: runs once for each hooked return that an exception or a
// cancellation passes. Asking which frame that is would need the unwinder's own functions, which
// may be linked in and hidden. It is the innermost hooked one.
_Unwind_Reason_Code call_unwound(int version, _Unwind_Action actions)
{
	struct thread *thread = actions & _UA_CLEANUP_PHASE ? thread_acquire() : NULL;

	if (!thread)
		return _URC_CONTINUE_UNWIND;
	if (stacks_may_hold(thread, (uintptr_t)&thread)) {
		struct frame *frame = thread->top;

		while (frame->flags & (FRAME_PAIRED | FRAME_METHOD | FRAME_UNHOOKED | FRAME_TAIL))
			frame = frame->previous;
		if (!(frame->flags & FRAME_ROOT))
			stacks_abandon(thread, frame->previous,
				       actions & _UA_FORCE_UNWIND ? RAW_LEAVE : RAW_EXIT);
		// glibc ends a forced unwind with a longjmp, just before the last trampoline.
		if ((actions & _UA_FORCE_UNWIND) || (thread->top->flags & FRAME_PAIRED))
			stacks_flag_innermost(thread, FRAME_DOUBTED);
	}
	thread_release(thread);
	return _URC_CONTINUE_UNWIND;
}
