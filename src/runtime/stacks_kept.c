// Work on the frames of every stack: between one recording and the next, and for a collector.
#include "runtime/stacks.h"
#include "runtime/stacks_inside.h"

// No return address leads to these, and nothing ends them once their hooks are gone.
static struct frame *skip_unhooked(struct frame *frame)
{
	while (!(frame->flags & FRAME_ROOT) &&
	       (frame->flags & (FRAME_PAIRED | FRAME_METHOD | FRAME_UNHOOKED)))
		frame = frame->previous;
	return frame;
}

// With no position, a change that a thread had worked out is stale too.
static void silence(struct stack *stack)
{
	stack->id = 0;
	for (struct frame *frame = &stack->root; frame; frame = frame->next) {
		if (frame != &stack->root)
			frame->flags = (frame->flags | FRAME_SILENT) &
				       ~(FRAME_RESULT | FRAME_PLAIN_RESULT);
		frame->scope = process.settings.outermost;
		frame->position = NULL;
	}
}

void stacks_silence(struct thread *thread)
{
	thread->top = skip_unhooked(thread->top);
	thread->own.root.slot = UINTPTR_MAX;
	silence(&thread->own);
	silence(thread->stack);
	for (size_t i = 0; i < ENDING_COUNT; i++) {
		for (struct stack *stack = thread->quarantines[i].oldest; stack;
		     stack = stack->link)
			silence(stack);
	}
}

void stacks_silence_parked(void)
{
	for (size_t i = 0; i < PARKED_BUCKETS; i++) {
		for (struct stack *stack = parked_stacks[i]; stack; stack = stack->link)
			silence(stack);
	}
}

bool stacks_have_hooked_calls(void)
{
	for (const struct thread *thread = process.threads; thread; thread = thread->link) {
		if (!(skip_unhooked(thread->top)->flags & FRAME_ROOT))
			return true;
	}
	return process.fibers_seen;
}

void stacks_drop(struct thread *thread, const struct frame *frame)
{
	if (skip_unhooked(thread->top) != frame)
		return;
	while (frame->flags & FRAME_TAIL)
		frame = frame->previous;
	if (!(frame->flags & FRAME_CONTEXT))
		thread->top = frame->previous;
}

static void visit_frames(const struct frame *frame, void (*visit)(uintptr_t value))
{
	for (; !(frame->flags & FRAME_ROOT); frame = frame->previous) {
		if (!(frame->flags & (FRAME_METHOD | FRAME_PAIRED)))
			visit(frame->saved_bp);
	}
}

void stacks_visit_saved_registers(void (*visit)(uintptr_t value))
{
	for (const struct thread *thread = process.threads; thread; thread = thread->link) {
		visit_frames(thread->top, visit);
		if (thread->stack != &thread->own)
			visit_frames(thread->own.top, visit);
	}
	for (size_t i = 0; process.fibers_seen && i < PARKED_BUCKETS; i++) {
		for (const struct stack *stack = parked_stacks[i]; stack; stack = stack->link)
			visit_frames(stack->top, visit);
	}
}
