// The calls of methods. Their frames hold no return address, so only their hooks end them: no
// guess from the stack pointer does, and none moves the thread to another stack while one is open.
#include "runtime/methods.h"

#include "runtime/calls.h"
#include "runtime/capture.h"
#include "runtime/change.h"
#include "runtime/controls.h"
#include "runtime/events.h"
#include "runtime/method_table.h"
#include "runtime/process.h"
#include "runtime/stacks.h"
#include "runtime/thread.h"
#include "runtime/watches.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

// With a header before them. Longer values take the slow way.
enum { QUICK_WORDS = 96 };

static const struct hook silent_hook;

static inline bool is_passed_over(struct method *method, const struct frame *caller)
{
	const struct method_settings *settings = &process.settings.methods;

	if (likely(method->description.role == METHOD_OWN) ||
	    settings->library_level == LIBRARY_ALL)
		return false;
	if (settings->library_level == LIBRARY_NONE)
		return true;
	return (caller->flags & (FRAME_LIBRARY | FRAME_ROOT)) &&
	       !(settings->has_rules && method_plan(method)->is_named);
}

static inline const struct hook *hook_for(struct method *method, const struct frame *caller)
{
	if (unlikely(!process.settings.methods.calls) || is_passed_over(method, caller))
		return &silent_hook;
	method_update(method);
	return &method->hook;
}

static inline uint16_t flags_of(const struct method *method)
{
	return FRAME_METHOD | (method->description.role == METHOD_OWN ? 0 : FRAME_LIBRARY);
}

static bool commit_with_values(struct thread *thread, struct change *change, uint32_t code,
			       struct method_values values)
{
	uint64_t words[1 + QUICK_WORDS];
	size_t count = method_values_put(words + 1, QUICK_WORDS, values.all, values.wanted);

	// Words that are no events would spoil the count of dropped calls.
	if (thread->chunk < 0)
		return cpu_commit(thread, change);
	words[0] = RAW_VALUES_HEADER(RAW_VALUES, code, count);
	return count <= QUICK_WORDS && change->position + 1 + count < thread->limit &&
	       cpu_commit_words(thread, change, words, 1 + count);
}

static __attribute__((noinline)) bool enter_slowly(struct method *method, uintptr_t key,
						   const struct hook *hook,
						   struct method_values values)
{
	method_touch_stack();

	struct thread *thread = thread_acquire();

	if (!thread)
		return false;

	struct entry entry = { hook, .slot = (uintptr_t)&thread, .function = key,
			       .method_flags = flags_of(method), .values = values };

	if (!(thread->top->flags & (FRAME_METHOD | FRAME_ROOT)))
		entry_settle(thread, &entry);

	struct frame *frame = entry_open(thread, &entry, 0);

	if (frame)
		frame->method = method;
	thread_release(thread);
	return true;
}

// A native call may have been left by longjmp, or have ended unseen.
static inline bool is_surely_caller(const struct frame *top, uintptr_t slot)
{
	return likely(top->flags & (FRAME_METHOD | FRAME_ROOT)) ||
	       (!(top->flags & FRAME_NEEDS_CHECK) && top->slot > slot);
}

static ALWAYS_INLINE bool enter(struct method *method, uintptr_t key, const struct hook *hook,
				struct method_values values)
{
	struct thread *thread = current_thread;
	struct change change = begin_change(thread);
	struct frame contents;

	if (unlikely(process.stopped))
		return false;
	if (unlikely(!thread->restartable || !change.top->next || hook->capture.header ||
		     (hook->action.flags & ACTIONS_SWITCHING) ||
		     !is_surely_caller(change.top, (uintptr_t)&contents)))
		return enter_slowly(method, key, hook, values);

	frame_describe(&contents, hook, change.top);
	contents.method = method;
	contents.return_address = key;
	contents.slot = (uintptr_t)&contents;
	contents.flags |= flags_of(method);
	change.new_top = change.top->next;
	change.contents = &contents;

	bool is_silent = contents.flags & FRAME_SILENT;

	if ((is_silent || prepare_event(thread, &change, hook->code)) &&
	    (values.wanted && !is_silent ? commit_with_values(thread, &change, hook->code, values) :
					   cpu_commit(thread, &change)))
		return true;
	return enter_slowly(method, key, hook, values);
}

bool method_enter(struct method *method, uintptr_t key)
{
	return enter(method, key, hook_for(method, current_thread->top), (struct method_values){});
}

uint32_t method_wanted_values(struct method *method)
{
	return hook_for(method, current_thread->top)->code ? method->plan.wanted_values : 0;
}

bool method_enter_with(struct method *method, uintptr_t key, const struct simple_value *arguments)
{
	struct hook hook = *hook_for(method, current_thread->top);
	uint32_t wanted = hook.code ? method->plan.wanted_values & ~WANTS_RESULT : 0;
	const struct recipe *recipe =
		hook.action.flags & ACTION_CONDITION ? capture_recipe(hook.code) : NULL;

	if (recipe) {
		unsigned index = recipe->condition.argument - 1U;
		bool is_known = index < MOST_PARAMETERS && (wanted >> index & 1) &&
				arguments[index].kind == SIMPLE_INTEGER;

		hook.action = action_if(hook.action,
					is_known && condition_holds(&recipe->condition,
								    arguments[index].integer));
	}
	return enter(method, key, &hook, (struct method_values){ arguments, wanted });
}

static inline bool is_call_with(const struct frame *frame, uintptr_t key)
{
	return (frame->flags & FRAME_METHOD) && frame->return_address == key;
}

static struct frame *find_call(const struct thread *thread, uintptr_t key)
{
	struct frame *frame = thread->top;

	while (!(frame->flags & FRAME_ROOT) && !is_call_with(frame, key))
		frame = frame->previous;
	return frame->flags & FRAME_ROOT ? NULL : frame;
}

// Only native calls can still return through their frames, which are then kept for a while.
static void end_calls_inside(struct thread *thread, struct frame *keep, uint32_t code)
{
	while (thread->top != keep && (thread->top->flags & FRAME_METHOD))
		stacks_pop(thread, code);
	stacks_abandon(thread, keep, code);
}

static __attribute__((noinline)) void leave_slowly(uintptr_t key, struct method_values values)
{
	// A thread with no state, or one of several that share theirs, has none to look in.
	if (!thread_is_shared() && !find_call(current_thread, key))
		return;

	struct thread *thread = thread_acquire();
	struct frame *frame = thread ? find_call(thread, key) : NULL;

	if (frame) {
		end_calls_inside(thread, frame, RAW_EXIT);
		if (process.settings.watches && !(frame->flags & FRAME_SILENT))
			watches_log(thread);
		if (values.wanted)
			method_values_log(thread, frame->code, values);
		if (frame->flags & FRAME_RESULT)
			capture_log(thread, &(struct moment){ frame->code, true });
		stacks_pop(thread, RAW_EXIT);
		if (process.finishing)
			controls_finish(thread);
	}
	if (thread)
		thread_release(thread);
}

static ALWAYS_INLINE void leave(uintptr_t key, struct method_values values)
{
	struct thread *thread = current_thread;
	struct change change = begin_change(thread);
	const struct frame *top = change.top;

	change.new_top = top->previous;
	if (likely(is_call_with(top, key) && thread->restartable && !(top->flags & FRAME_RESULT)) &&
	    ((top->flags & FRAME_SILENT) || prepare_event(thread, &change, RAW_EXIT)) &&
	    (values.wanted ? commit_with_values(thread, &change, top->code, values) :
			     cpu_commit(thread, &change)))
		return;
	leave_slowly(key, values);
}

void method_leave(uintptr_t key)
{
	leave(key, (struct method_values){});
}

bool method_wants_result(uintptr_t key)
{
	const struct frame *frame = process.stopped ? NULL : find_call(current_thread, key);

	return frame && !(frame->flags & FRAME_SILENT) &&
	       (frame->method->plan.wanted_values & WANTS_RESULT);
}

void method_leave_with(uintptr_t key, const struct simple_value *result)
{
	leave(key, (struct method_values){ result, method_wants_result(key) });
}

void method_catch(uintptr_t key)
{
	struct thread *thread = is_call_with(current_thread->top, key) ? NULL : thread_acquire();
	struct frame *frame = thread ? find_call(thread, key) : NULL;

	if (frame)
		end_calls_inside(thread, frame, RAW_EXIT);
	if (thread)
		thread_release(thread);
}

bool methods_innermost_is_own(void)
{
	return (current_thread->top->flags & (FRAME_METHOD | FRAME_LIBRARY)) == FRAME_METHOD;
}

void methods_lose_track(void)
{
	struct thread *thread = thread_acquire();

	if (!thread)
		return;

	struct frame *keep = thread->top;

	for (struct frame *frame = keep; !(frame->flags & FRAME_ROOT); frame = frame->previous) {
		if (frame->flags & FRAME_METHOD)
			keep = frame->previous;
	}
	end_calls_inside(thread, keep, RAW_LEAVE);
	thread_release(thread);
}

void methods_switch_fiber(uintptr_t fiber)
{
	struct thread *thread = current_thread->stack->name == fiber ? NULL : thread_acquire();

	if (!thread)
		return;
	stacks_move_to_name(thread, fiber);
	thread_release(thread);
}

void methods_forget_fiber(uintptr_t fiber)
{
	uint64_t mask;

	if (!process_lock(&mask))
		return;
	stacks_forget_name(fiber);
	process_unlock(mask);
}

void methods_visit_saved_registers(void (*visit)(uintptr_t value))
{
	// Calls are still to return through their frames after the recording has stopped.
	uint64_t mask = process_lock_anyway();

	stacks_visit_saved_registers(visit);
	process_unlock(mask);
}

void method_allocated(struct method *type, uint64_t size)
{
	const uint64_t largest = (1ULL << ALLOCATION_SIZE_BITS) - 1;
	uint64_t id = process.stopped ? 0 : method_plan(type)->id;
	uint64_t value = id << ALLOCATION_SIZE_BITS | (size < largest ? size : largest);
	struct thread *thread = current_thread;
	struct change change = begin_change(thread);

	if (!id)
		return;
	change.new_top = change.top;
	if (thread->restartable && thread->chunk >= 0 &&
	    prepare_event(thread, &change, RAW_ALLOCATION)) {
		uint64_t event = change.event;

		change.event = value;
		if (cpu_commit_words(thread, &change, &event, 1))
			return;
	}
	thread = thread_acquire();
	if (!thread)
		return;
	events_make_room(thread);
	if (thread->chunk >= 0)
		events_log_value(thread, RAW_ALLOCATION, value);
	else
		process.pool->lost_allocations++;
	thread_release(thread);
}
