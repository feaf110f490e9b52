#include "runtime/calls.h"

#include "runtime/change.h"
#include "runtime/controls.h"
#include "runtime/lookup.h"
#include "runtime/quirks.h"
#include "runtime/returns.h"
#include "runtime/stacks.h"
#include "runtime/thread.h"
#include "runtime/unhook.h"
#include "runtime/watches.h"

// Called from hooks.S.
bool call_entered_in_body(const struct hook *hook, struct registers *registers, uintptr_t *stack);
void call_entered_by_mcount(void *unused, struct registers *registers, uintptr_t *stack);
void call_entered_by_fentry(void *unused, struct registers *registers, uintptr_t *stack);

static bool is_tail_call(const struct entry *entry)
{
	return entry->linkage.slot && *entry->linkage.slot == (uintptr_t)return_trampoline;
}

// What a call's frame would hold, if `caller` is the innermost one. False if it needs no frame.
static inline bool entry_describe(const struct entry *entry, const struct frame *caller,
				  struct frame *contents)
{
	frame_describe(contents, entry->hook, caller);
	contents->slot = entry->slot;
	if (!entry->linkage.slot) {
		contents->origin = entry->origin;
		contents->return_address = entry->function;
		contents->flags |= entry->method_flags ?: FRAME_PAIRED;
		return true;
	}
	if (is_tail_call(entry)) {
		contents->saved_bp = caller->saved_bp;
		contents->return_address = caller->return_address;
		contents->tail_calls = caller->tail_calls + 1;
		contents->flags |= FRAME_TAIL;
	} else {
		contents->saved_bp = *entry->linkage.bp;
		contents->return_address = *entry->linkage.slot;
		contents->flags |= entry->keeps_return ? FRAME_UNHOOKED : 0;
	}
	return !(contents->flags & FRAME_SILENT) || contents->scope.flags != caller->scope.flags;
}

bool entry_hook_return(const struct entry *entry, struct frame *frame)
{
	if (!frame || !entry->linkage.slot)
		return false;
	if (entry->keeps_return) {
		// Stubs cannot tell when this frame is stale.
		current_thread->skip_floor = UINTPTR_MAX;
		return false;
	}

	bool tail = is_tail_call(entry);

	*entry->linkage.bp = (uintptr_t)frame;
	atomic_signal_fence(memory_order_seq_cst);
	*entry->linkage.slot = (uintptr_t)return_trampoline;
	return !tail;
}

// An entry hook that runs twice at one depth was left without its exit hook: clang emits none
// for exceptions.
static struct frame *find_repeated_site(const struct entry *entry, struct frame *frame)
{
	for (; (frame->flags & FRAME_PAIRED) && frame->slot <= entry->slot;
	     frame = frame->previous) {
		if (frame->origin.site == entry->origin.site && frame->slot == entry->slot)
			return frame;
	}
	return NULL;
}

// Whether `top` kept its return address, on the same stack, so that its slot can be read.
static inline bool can_check(const struct thread *thread, const struct entry *entry,
			     const struct frame *top)
{
	return (top->flags & ~(FRAME_SILENT | FRAME_RESULT | FRAME_PLAIN_RESULT)) ==
		       FRAME_UNHOOKED &&
	       !process.fibers_seen && !is_tail_call(entry) &&
	       entry->slot < top->slot + NEAR_BYTES && range_has(thread->own.range, entry->slot) &&
	       range_has(thread->own.range, top->slot);
}

static inline bool is_still_open(const struct entry *entry, const struct frame *top)
{
	return top->slot > entry->slot &&
	       cpu_return_is_saved(top->slot, entry->slot, top->return_address);
}

static void end_unhooked_calls(struct thread *thread, const struct entry *entry)
{
	for (struct frame *top = thread->top; can_check(thread, entry, top); top = thread->top) {
		if (is_still_open(entry, top) || !call_end_quickly(thread, top, NULL))
			break;
	}
}

// Whether it is plain, with no system call, that `top` is the caller.
static inline bool is_under(const struct thread *thread, const struct entry *entry,
			    struct frame *top)
{
	if (unlikely(top->flags & FRAME_NEEDS_CHECK))
		return can_check(thread, entry, top) && is_still_open(entry, top);
	if (is_tail_call(entry))
		return *entry->linkage.bp == (uintptr_t)top && top->tail_calls < MAX_TAIL_CALLS;
	if (top->flags & FRAME_METHOD)
		return true;
	if (entry->slot >= top->slot && (top->flags & FRAME_PAIRED))
		return entry->slot < top->slot + PAIRED_SLACK &&
		       (entry->linkage.slot || entry->origin.caller == top->origin.caller) &&
		       !find_repeated_site(entry, top);
	if (top->slot - entry->slot - 1 < NEAR_BYTES)
		return true;

	struct range stack = thread->stack->range;

	if (top->flags & FRAME_ROOT)
		return range_has(stack, entry->slot);
	if (entry->slot >= top->slot)
		return false;
	// Behind a large frame: the caller's frame pointer, or the stack's bounds, may tell.
	if (entry->linkage.bp && (*entry->linkage.bp == (uintptr_t)top ||
				  *entry->linkage.bp == top->slot - sizeof(uintptr_t)))
		return true;
	return range_has(stack, entry->slot) && range_has(stack, top->slot);
}

// Lets the next outermost call take the fast path. A thread's root that rules calls out keeps its
// slot at the top of memory, for the stubs' scope check. A method's slot is there only for this.
static void move_root(struct frame *top, uintptr_t slot)
{
	if ((top->flags & (FRAME_ROOT | FRAME_METHOD)) &&
	    (top->scope.depth_left || top->slot <= slot))
		top->slot = slot + 1;
}

// After a call that needed no frame: lets stubs skip the next ones at that depth by themselves.
static void lower_skip_floor(struct thread *thread, uintptr_t slot)
{
	uintptr_t floor = slot - sizeof(uintptr_t);

	if (floor >= thread->skip_floor || process.fibers_seen ||
	    (thread->top->flags & FRAME_UNHOOKED) || range_has(thread->signal_stack, slot))
		return;
	thread->skip_floor = floor;
	// Another thread may have met the first fiber just now.
	if (process.fibers_seen)
		thread->skip_floor = UINTPTR_MAX;
}

void entry_settle(struct thread *thread, const struct entry *entry)
{
	if (is_under(thread, entry, thread->top))
		return;
	if (!is_tail_call(entry)) {
		stacks_settle(thread, entry->slot, PAIRED_SLACK, RAW_EXIT);

		struct frame *repeated = find_repeated_site(entry, thread->top);

		if (repeated)
			stacks_abandon(thread, repeated->previous, RAW_EXIT);
	} else if (stacks_return_to(thread, (struct frame *)*entry->linkage.bp) &&
		   thread->top->tail_calls == MAX_TAIL_CALLS) {
		stacks_pop(thread, RAW_EXIT);
		*entry->linkage.bp = (uintptr_t)thread->top;
	}
}

static struct moment moment_of(const struct entry *entry)
{
	uintptr_t return_address = entry->linkage.slot ? *entry->linkage.slot :
							 entry->return_address;

	if (is_tail_call(entry))
		return_address = ((const struct frame *)*entry->linkage.bp)->return_address;
	return (struct moment){ entry->hook->code, false, entry->registers, entry->slot,
				return_address };
}

struct frame *entry_open(struct thread *thread, const struct entry *entry, uint16_t flags)
{
	struct frame contents;

	if (process.finishing) {
		controls_finish(thread);
		return NULL;
	}
	// The frame that was jumped from is another thread's.
	if (is_tail_call(entry) && *entry->linkage.bp != (uintptr_t)thread->top)
		return NULL;
	if (!entry_describe(entry, thread->top, &contents) && !flags) {
		lower_skip_floor(thread, entry->slot);
		return NULL;
	}

	bool is_silent = contents.flags & FRAME_SILENT;
	uint32_t actions = is_silent ? 0 : entry->hook->action.flags;
	struct moment moment = moment_of(entry);

	if (actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF)) {
		process.pool->tracing_off = !!(actions & ACTION_TRACE_OFF);
		thread_follow_switch(thread);
	}
	contents.flags |= flags;
	if (!entry->method_flags)
		move_root(thread->top, entry->slot);
	if (!is_silent && entry->values.wanted)
		method_values_log(thread, entry->hook->code, entry->values);
	if (!is_silent && entry->hook->capture.header)
		capture_log(thread, &moment);

	struct frame *frame = stacks_push(thread, &contents);

	if (!is_silent && process.settings.watches)
		watches_log(thread);
	if (actions & ACTION_FINISH)
		controls_finish(thread);
	return frame;
}

static inline bool commit_entry(struct thread *thread, struct change *change,
				const struct entry *entry)
{
	if (change->contents->flags & FRAME_SILENT)
		return cpu_commit(thread, change);
	if (!prepare_event(thread, change, entry->hook->code))
		return false;
	if (likely(!entry->hook->capture.header))
		return cpu_commit(thread, change);

	struct moment moment = moment_of(entry);

	return capture_commit(thread, change, &moment);
}

bool entry_record(const struct entry *entry)
{
	struct thread *thread = current_thread;

	if (unlikely(thread->top->flags & FRAME_UNHOOKED))
		end_unhooked_calls(thread, entry);

	struct change change = begin_change(thread);
	struct frame contents;

	if (unlikely(process.stopped))
		return false;
	if (likely(thread->restartable && !(entry->hook->action.flags & ACTIONS_SWITCHING) &&
		   is_under(thread, entry, change.top))) {
		if (!entry_describe(entry, change.top, &contents)) {
			lower_skip_floor(thread, entry->slot);
			return false;
		}
		move_root(change.top, entry->slot);
		change.new_top = change.top->next;
		change.contents = &contents;
		if (change.new_top && commit_entry(thread, &change, entry))
			return entry_hook_return(entry, change.new_top);
	}

	thread = thread_acquire();
	if (!thread)
		return false;
	entry_settle(thread, entry);

	bool hooked = entry_hook_return(entry, entry_open(thread, entry, 0));

	thread_release(thread);
	return hooked;
}

static const struct hook *test_condition(const struct hook *hook, const struct registers *registers,
					 struct hook *copy)
{
	const struct recipe *recipe = capture_recipe(hook->code);
	struct condition condition = recipe ? recipe->condition : (struct condition){};
	unsigned index = condition.argument - 1U;

	*copy = *hook;
	copy->action = action_if(hook->action,
				 index >= INTEGER_REGISTERS ||
					 condition_holds(&condition, registers->arguments[index]));
	return copy;
}

static bool call_entered(const struct hook *hook, struct registers *registers, uintptr_t *stack)
{
	struct entry entry = { .hook = hook, .linkage = cpu_linkage(hook->kind, registers, stack) };
	struct hook decided, updated;

	entry.slot = cpu_slot(hook->kind, entry.linkage, stack);
	entry.registers = registers;
	entry.hook = capture_update(hook, &updated);
	if (unlikely(hook->action.flags & ACTION_CONDITION))
		entry.hook = test_condition(entry.hook, registers, &decided);
	return hook->quirk ? quirk_entered(&entry, registers->arguments) : entry_record(&entry);
}

// One word has been pushed since the site.
bool call_entered_in_body(const struct hook *hook, struct registers *registers, uintptr_t *stack)
{
	return call_entered(hook, registers, stack + 1);
}

static void enter_unpatched(enum site_kind kind, struct registers *registers, uintptr_t *stack)
{
	const struct hook *found = lookup_hook(*stack);

	if (!found || !found->code || hook_is_unhooked(found))
		return;

	struct hook hook = *found;

	if (kind == SITE_FENTRY || hook.kind > SITE_MCOUNT_R13)
		hook.kind = kind;
	if (hook.kind == SITE_MCOUNT_SIGNED)
		hook.quirk = QUIRK_READS_RETURN;
	if (!MCOUNT_SEES_ARGUMENTS)
		hook.capture.header = 0;
	if (kind == SITE_FENTRY)
		stack += cpu_words_pushed_before_fentry(*stack);
	call_entered_in_body(&hook, registers, stack);
}

void call_entered_by_mcount(void *unused, struct registers *registers, uintptr_t *stack)
{
	enter_unpatched(UNKNOWN_MCOUNT_SITE, registers, stack);
}

void call_entered_by_fentry(void *unused, struct registers *registers, uintptr_t *stack)
{
	enter_unpatched(SITE_FENTRY, registers, stack);
}
