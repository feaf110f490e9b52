#include "runtime/quirks.h"

#include <dlfcn.h>
#include <sched.h>

#include "runtime/events.h"
#include "runtime/modules.h"
#include "runtime/recorder.h"
#include "runtime/returns.h"
#include "runtime/stacks.h"
#include "runtime/thread.h"

// If the function was jumped to from a hooked one, gives it back the real return address.
// The frames that shared the trampoline then end when that address has gone from the stack.
static void unhook_tail_callers(struct thread *thread, const struct entry *entry)
{
	struct frame *frame = thread->top;

	if (*entry->linkage.slot != (uintptr_t)return_trampoline ||
	    *entry->linkage.bp != (uintptr_t)frame)
		return;
	*entry->linkage.slot = frame->return_address;
	*entry->linkage.bp = frame->saved_bp;
	stacks_flag_innermost(thread, FRAME_UNHOOKED);
}

// Records the call as over at once, with `code`. Gives its entry code, or 0 if it was filtered.
static uint32_t record_instant(struct thread *thread, const struct entry *entry, uint32_t code)
{
	unhook_tail_callers(thread, entry);

	struct frame *frame = entry_open(thread, entry, 0);
	if (!frame)
		return 0;

	thread->now = read_clock();
	stacks_pop(thread, code);
	return frame->flags & FRAME_SILENT ? 0 : frame->code;
}

static size_t setjmp_index(uintptr_t buffer)
{
	return hash_address(buffer) % SETJMP_MEMORY;
}

static void enter_setjmp(struct thread *thread, const struct entry *entry, uintptr_t buffer)
{
	thread->setjmps[setjmp_index(buffer)].buffer = buffer;
	thread->setjmps[setjmp_index(buffer)].code = record_instant(thread, entry, RAW_EXIT);
}

// The calls that are jumped over end here, and setjmp() returns again.
static void enter_longjmp(struct thread *thread, const struct entry *entry, uintptr_t buffer)
{
	record_instant(thread, entry, RAW_LEAVE);
	if (!is_readable(buffer))
		return;
	stacks_settle(thread, cpu_longjmp_slot((const uintptr_t *)buffer), 0, RAW_LEAVE);

	size_t index = setjmp_index(buffer);

	if (thread->setjmps[index].buffer == buffer && thread->setjmps[index].code) {
		events_log_value(thread, RAW_INHERIT, thread->setjmps[index].code - RAW_ENTRY);
		thread->now = read_clock();
		events_log(thread, RAW_EXIT);
	}
}

static void move_to_context(struct thread *thread, const ucontext_t *context)
{
	if (!is_readable((uintptr_t)context))
		return;

	uintptr_t slot = cpu_context_slot(context), low = (uintptr_t)context->uc_stack.ss_sp;
	struct range bounds = { low, low + context->uc_stack.ss_size };

	// Only makecontext() needs uc_stack, so elsewhere it may hold anything.
	if (!range_has(bounds, slot) || range_has(bounds, thread->top->slot) || !low)
		bounds = (struct range){};
	stacks_move_to_slot(thread, slot, bounds);
}

// As a longjmp, unless the context will return from a hooked swapcontext().
static void jump_to_context(struct thread *thread, const ucontext_t *context)
{
	move_to_context(thread, context);
	if (is_readable((uintptr_t)context) &&
	    cpu_context_code(context) != (uintptr_t)return_trampoline)
		stacks_settle(thread, cpu_context_slot(context), 0, RAW_LEAVE);
}

// The loader takes search paths, $ORIGIN and the namespace from the module of its return address.
static bool dlopen_needs_caller(const struct entry *entry, const char *name)
{
	if (entry->hook->quirk != QUIRK_DLOPEN)
		return true;
	return is_readable((uintptr_t)name) && string_has(name, '$');
}

static bool enter_vfork(struct thread *thread, const struct entry *entry)
{
	// Where tasks are told apart by id, the child gets its own state like any other.
	if (thread_is_shared()) {
		record_instant(thread, entry, RAW_EXIT);
		return false;
	}
	// Both processes return through the frame. Until each has its own state again,
	// neither may run a signal handler.
	unhook_tail_callers(thread, entry);

	struct frame *frame = entry_open(thread, entry, FRAME_VFORK);

	if (frame) {
		thread->vfork_signal_mask = thread->signal_mask;
		thread->signal_mask = block_signals();
	}
	return entry_hook_return(entry, frame);
}

static bool enter_with_quirk(struct thread *thread, const struct entry *entry,
			     const uintptr_t *arguments)
{
	switch (entry->hook->quirk) {
	case QUIRK_SETJMP:
		enter_setjmp(thread, entry, arguments[0]);
		return false;
	case QUIRK_LONGJMP:
		enter_longjmp(thread, entry, arguments[0]);
		return false;
	case QUIRK_VFORK:
		return enter_vfork(thread, entry);
	case QUIRK_DLOPEN:
	case QUIRK_DLOPEN_OWN_PATH:
		if (!dlopen_needs_caller(entry, (const char *)arguments[0]))
			break;
		__attribute__((fallthrough));
	case QUIRK_READS_RETURN:
		unhook_tail_callers(thread, entry);
		entry_open(thread, entry, FRAME_UNHOOKED);
		thread->skip_floor = UINTPTR_MAX;
		return false;
	case QUIRK_THREAD_EXIT:
		stacks_flag_innermost(thread, FRAME_DOUBTED);
		break;
	case QUIRK_DLSYM:
		if ((void *)arguments[0] != RTLD_DEFAULT && (void *)arguments[0] != RTLD_NEXT)
			break;
		record_instant(thread, entry, RAW_EXIT);
		return false;
	case QUIRK_SWAPCONTEXT: {
		bool hooked = entry_hook_return(entry, entry_open(thread, entry, FRAME_CONTEXT));

		move_to_context(thread, (const ucontext_t *)arguments[1]);
		return hooked;
	}
	case QUIRK_SETCONTEXT:
		record_instant(thread, entry, RAW_EXIT);
		jump_to_context(thread, (const ucontext_t *)arguments[0]);
		return false;
	case QUIRK_LANDING:
		stacks_settle(thread, entry->slot, 0, RAW_EXIT);
		thread->top->flags &= ~FRAME_DOUBTED;
		return false;
	case QUIRK_THROW:
		// The trampoline sees to the other calls that an exception leaves.
		if (thread->top->flags & FRAME_PAIRED)
			stacks_flag_innermost(thread, FRAME_DOUBTED);
		return false;
	default:
		record_instant(thread, entry, RAW_EXIT);
		return false;
	}
	return entry_hook_return(entry, entry_open(thread, entry, 0));
}

static bool record_keeping_return(struct entry entry)
{
	entry.keeps_return = true;
	return entry_record(&entry);
}

bool quirk_entered(const struct entry *entry, const uintptr_t *arguments)
{
	uintptr_t caller = *entry->linkage.slot;

	// A virtual machine finds its own frames by their return addresses.
	if (entry->hook->quirk == QUIRK_CHECKS_CALLER)
		return caller == (uintptr_t)return_trampoline ||
				       modules_hold_compiled_code(caller) ?
			       entry_record(entry) :
			       record_keeping_return(*entry);
	if (entry->hook->quirk == QUIRK_READS_RETURN && caller != (uintptr_t)return_trampoline)
		return record_keeping_return(*entry);
	if (entry->hook->quirk == QUIRK_CLONE) {
		// With CLONE_VFORK, the two never run at once.
		if ((arguments[2] & (CLONE_VM | CLONE_SETTLS | CLONE_VFORK)) == CLONE_VM)
			thread_share();
		return entry_record(entry);
	}
	if (entry->hook->quirk == QUIRK_PROCESS_EXIT) {
		recorder_tell(REQUEST_EXIT, 0);
		return entry_record(entry);
	}

	struct thread *thread = thread_acquire();

	if (!thread)
		return false;
	entry_settle(thread, entry);

	bool hooked = enter_with_quirk(thread, entry, arguments);

	thread_release(thread);
	return hooked;
}

void quirk_vfork_returned(struct frame *frame, const struct registers *registers)
{
	struct thread *parent = current_thread, *thread;

	if ((int)registers->result == 0) {
		thread = thread_acquire_vfork_child(parent);
		if (thread && !(frame->flags & FRAME_SILENT)) {
			call_log_end(thread, frame, registers);
			events_log(thread, RAW_EXIT);
		}
	} else {
		if (parent->top != frame && parent->vfork_parent)
			parent = parent->vfork_parent;
		set_current_thread(parent);
		thread = thread_acquire();
		if (thread)
			call_end(thread, frame, registers);
	}
	if (thread)
		thread_release(thread);
	restore_signals(parent->vfork_signal_mask);
}
