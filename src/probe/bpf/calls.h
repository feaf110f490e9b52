// Pairs returns with entries. The stack is kept here, and not by the reader of the ring, so that it
// stays right when events are lost.
#pragma once

#include "probe/bpf/rows.h"

enum {
	SEARCH_LIMIT = 256, // how far down to look at each call, where that may be in vain
	LOOP_LIMIT = 1 << 23, // of bpf_loop()
	// The least stack that the interpreter uses for a call that C code makes.
	NESTED_CALL_STACK = 256,
};

static __always_inline void emit(struct thread *thread, enum flow_kind kind, __u64 key, __u32 depth)
{
	struct flow_event *event = bpf_ringbuf_reserve(&ring, sizeof(*event), 0);

	if (!event) {
		if (kind == FLOW_ENTRY || !config.is_for_trace) {
			thread->lost++;
			fall_short(SHORT_LOST, 1);
		}
		return;
	}
	event->time = thread->now;
	event->key = key;
	event->fiber = thread->fiber;
	event->tid = thread->tid;
	event->depth = depth;
	event->lost = thread->lost;
	event->cpu = bpf_get_smp_processor_id();
	event->kind = kind;
	thread->lost = 0;
	// Waking the reader would cost the process more than the event does. The reader polls.
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
}

static __always_inline void mark_switch(struct thread *thread)
{
	if (config.is_for_trace)
		emit(thread, FLOW_SWITCH, 0, thread->stack.selected);
}

static __always_inline struct frame *near_frame(struct thread *thread, __u64 depth)
{
	opaque(depth);
	return !thread->fiber && depth < NEAR_FRAMES ? &thread->near_frames[depth] : NULL;
}

static __always_inline struct frame *frame_at(struct thread *thread, __u32 depth)
{
	struct stack_key key = { thread->stack.id, depth };

	return near_frame(thread, depth) ?: bpf_map_lookup_elem(&frames, &key);
}

static __always_inline struct frame *innermost(struct thread *thread)
{
	return thread->stack.depth ? frame_at(thread, thread->stack.depth - 1) : NULL;
}

static __always_inline void begin_recursion(struct thread *thread, struct frame *frame)
{
	struct recursion *near = &thread->near_recursions[frame->key % NEAR_RECURSIONS];

	if (!thread->fiber && (!near->open || near->key == frame->key)) {
		near->key = frame->key;
		near->open++;
		frame->credited = near->credited;
		frame->has_near_recursion = true;
		return;
	}

	struct stack_key key = { thread->stack.id, frame->key };
	struct recursion *outer = bpf_map_lookup_elem(&recursions, &key), first = { .open = 1 };

	if (outer) {
		outer->open++;
		frame->credited = outer->credited;
	} else {
		bpf_map_update_elem(&recursions, &key, &first, BPF_ANY);
	}
}

// Returns the part of `time` that no inner call of the same method has added to the row. Each call
// adds its own part, so the row is right even if the outermost never returns.
static __always_inline __u64 end_recursion(struct thread *thread, const struct frame *frame,
					   __u64 time)
{
	struct stack_key key = { thread->stack.id, frame->key };
	struct recursion *recursion =
		frame->has_near_recursion ? &thread->near_recursions[frame->key % NEAR_RECURSIONS] :
					    bpf_map_lookup_elem(&recursions, &key);

	if (!recursion)
		return time;

	__u64 inner = recursion->credited - frame->credited;

	time = time > inner ? time - inner : 0;
	recursion->credited += time;
	if (!--recursion->open && !frame->has_near_recursion)
		bpf_map_delete_elem(&recursions, &key);
	return time;
}

__noinline int push_call(struct thread *thread, __u64 key)
{
	if (!thread)
		return 0;

	bool selected = admit_name(thread, key);
	struct frame *near = near_frame(thread, thread->stack.depth);
	struct stack_key where = { thread->stack.id, thread->stack.depth };
	struct frame frame = {
		key, thread->now, 0, thread->place, thread->stack.selected, selected
	};

	if (config.mode == MODE_TIME)
		begin_recursion(thread, &frame);
	if (near) {
		*near = frame;
	} else if (thread->stack.unkept || bpf_map_update_elem(&frames, &where, &frame, BPF_ANY)) {
		if (config.mode == MODE_TIME)
			end_recursion(thread, &frame, 0);
		// A pairing by place needs no count to pass over such a call's return.
		thread->stack.unkept += config.pairing < PAIR_STACK_POINTER;
		fall_short(SHORT_NO_FRAME, 1);
		return 0;
	}
	if (config.mode == MODE_TIME)
		__sync_fetch_and_add(&status.open_calls, 1);
	thread->stack.depth++;
	thread->stack.selected += selected;
	if (config.mode == MODE_FLOW && selected)
		emit(thread, FLOW_ENTRY, key, frame.depth);
	return 0;
}

// The name has just been read.
static __always_inline int open_call(struct thread *thread, __u64 key)
{
	return config.mode == MODE_COUNT ? count_name(thread, key, 0) : push_call(thread, key);
}

// A call that is not the innermost keeps its frame until it is.
__noinline int close_call(struct thread *thread, __u32 depth, int is_seen)
{
	struct frame *frame = thread ? frame_at(thread, depth) : NULL;

	if (!frame)
		return 0;
	if (frame->key) {
		__u64 time = is_seen ? thread->now - frame->start : 0;

		if (config.mode == MODE_TIME)
			time = end_recursion(thread, frame, time);
		if (!is_seen)
			fall_short(SHORT_UNSEEN_END, 1);
		if (config.mode == MODE_TIME) {
			add_to_row(frame->key, time);
			__sync_fetch_and_add(&status.open_calls, -1);
		}
		if (config.mode == MODE_FLOW && frame->is_selected)
			emit(thread, is_seen ? FLOW_RETURN : FLOW_UNSEEN_END, frame->key,
			     frame->depth);
		frame->key = 0;
	}
	if (depth + 1 == thread->stack.depth) {
		struct stack_key key = { thread->stack.id, depth };

		thread->stack.depth = depth;
		thread->stack.selected = frame->depth;
		if (thread->fiber || depth >= NEAR_FRAMES)
			bpf_map_delete_elem(&frames, &key);
	}
	return 0;
}

// The return of a call that began before tracing did. The name has just been read.
__noinline int return_alone(struct thread *thread, __u64 key)
{
	if (thread && config.mode == MODE_FLOW && admit_name(thread, key))
		emit(thread, FLOW_RETURN_ALONE, key, thread->stack.selected);
	return 0;
}

struct unwinding {
	struct thread *thread;
	struct place place;
	__u64 key;
	__u32 depth;
	__u32 is_seen;
};

static long close_if_inside(__u32 index, struct unwinding *unwinding)
{
	struct thread *thread = unwinding->thread;
	const struct frame *frame = innermost(thread);

	if (!frame || frame->place.level < unwinding->place.level ||
	    (config.pairing == PAIR_PERL && frame->place.context != unwinding->place.context))
		return 1;
	close_call(thread, thread->stack.depth - 1, (int)unwinding->is_seen);
	return 0;
}

// Closes the calls at this level of the event's context, and deeper.
__noinline int close_from_level(struct thread *thread, __s64 level, int is_seen)
{
	if (!thread)
		return 0;

	struct unwinding unwinding = { thread,
				       { thread->place.context, level },
				       .is_seen = is_seen };

	bpf_loop(LOOP_LIMIT, close_if_inside, &unwinding, 0);
	return 0;
}

// Closes the innermost call if it is at the event's place.
static __always_inline bool close_at_place(struct thread *thread)
{
	const struct frame *frame = innermost(thread);

	if (!frame || frame->place.context != thread->place.context ||
	    frame->place.level != thread->place.level)
		return false;
	close_call(thread, thread->stack.depth - 1, true);
	return true;
}

static long close_if_above(__u32 index, struct unwinding *unwinding)
{
	struct thread *thread = unwinding->thread;

	if (thread->stack.depth <= unwinding->depth)
		return 1;
	close_call(thread, thread->stack.depth - 1, false);
	return 0;
}

static __always_inline void abandon_down_to(struct thread *thread, __u32 depth)
{
	struct unwinding unwinding = { thread, .depth = depth };

	bpf_loop(thread->stack.depth - depth, close_if_above, &unwinding, 0);
}

static long close_if_ended(__u32 index, struct unwinding *unwinding)
{
	const struct frame *frame = innermost(unwinding->thread);

	if (!frame || frame->key)
		return 1;
	close_call(unwinding->thread, unwinding->thread->stack.depth - 1, false);
	return 0;
}

// Leaves one more than the depth of the call in `depth`.
static long look_for_name(__u32 index, struct unwinding *unwinding)
{
	__u32 depth = unwinding->thread->stack.depth - 1 - index;
	const struct frame *frame = frame_at(unwinding->thread, depth);

	if (frame && (frame->key == unwinding->key || (frame->takes_any_name && !index)))
		unwinding->depth = depth + 1;
	return !frame || unwinding->depth;
}

// Likewise, for a call that came from the same instruction with the same stack pointer.
static long look_for_twin(__u32 index, struct unwinding *unwinding)
{
	struct thread *thread = unwinding->thread;
	__u32 depth = thread->stack.depth - 1 - index;
	const struct frame *frame = frame_at(thread, depth);

	if (!frame || frame->place.level < thread->place.level)
		return 1;
	if (frame->key != unwinding->key || frame->place.level != thread->place.level ||
	    frame->place.context != thread->place.context)
		return 0;
	unwinding->depth = depth + 1;
	return 1;
}

static __always_inline __u32 search_length(const struct thread *thread)
{
	return thread->stack.depth < SEARCH_LIMIT ? thread->stack.depth : SEARCH_LIMIT;
}

__noinline int close_by_name(struct thread *thread, __u64 key)
{
	if (!thread)
		return 0;

	struct unwinding search = { thread, .key = key };
	__u32 depth = thread->stack.depth;

	bpf_loop(config.pairing == PAIR_NAME_ALONE ? search_length(thread) : depth, look_for_name,
		 &search, 0);
	if (!search.depth)
		return return_alone(thread, key);
	if (config.pairing != PAIR_NAME_ALONE && search.depth != depth)
		abandon_down_to(thread, search.depth);
	close_call(thread, search.depth - 1, true);
	if (config.pairing == PAIR_NAME_ALONE)
		bpf_loop(LOOP_LIMIT, close_if_ended, &search, 0);
	return 0;
}

static __always_inline void close_far_deeper(struct thread *thread)
{
	const struct frame *last = config.stack_slack ? innermost(thread) : NULL;
	__s64 level = thread->place.level, limit = level + config.stack_slack;

	// Once Java has lost one call, as to a StackOverflowError, the rest need no benefit of doubt.
	if (last && last->place.level > limit)
		close_from_level(thread, (config.pairing == PAIR_JAVA ? level : limit) + 1, false);
}

// For the pairings that go by the machine's stack or by names: what an entry shows to have ended.
__noinline int close_dead_calls(struct thread *thread, __u64 key)
{
	if (!thread)
		return 0;
	close_far_deeper(thread);
	if (config.pairing == PAIR_STACK_POINTER) {
		close_from_level(thread, thread->place.level, false);
	} else if (config.pairing == PAIR_JAVA) {
		// A method that the C1 compiler has inlined fires no return for an exception. A
		// deeper place alone proves nothing, as the JVM moves live frames when it
		// recompiles them.
		struct unwinding search = { thread, .key = key };

		bpf_loop(search_length(thread), look_for_twin, &search, 0);
		if (search.depth)
			abandon_down_to(thread, search.depth - 1);
	} else if (config.fibers_have_stacks && thread->has_switched) {
		// A fiber goes on inside the C function that suspended it. A call that is no deeper
		// belongs to a new fiber, on the stack of one that was collected.
		const struct frame *frame = innermost(thread);

		if (frame && thread->place.level < frame->place.level + NESTED_CALL_STACK)
			abandon_down_to(thread, 0);
	}
	return 0;
}

static __always_inline bool is_raiser(__u64 key)
{
	for (int i = 0; i < RAISERS; i++) {
		if (key == config.raisers[i])
			return true;
	}
	return false;
}

// The roles that are neither an entry nor a return.
__noinline int take_hint(struct thread *thread, __u32 role)
{
	if (!thread)
		return 0;

	struct frame *frame = thread->stack.unkept ? NULL : innermost(thread);

	if (role == ROLE_SWITCH)
		mark_switch(thread);
	else if (frame && role == ROLE_GOTO)
		frame->takes_any_name = true;
	else if (frame && (role == ROLE_END || is_raiser(frame->key)))
		close_call(thread, thread->stack.depth - 1, true);
	return 0;
}

// Returns whether that was enough to pair the return. If not, it needs its name.
static __always_inline bool close_without_name(struct thread *thread)
{
	if (thread->stack.unkept) {
		thread->stack.unkept--;
		return true;
	}
	if (config.pairing == PAIR_STACK_POINTER) {
		if (close_at_place(thread))
			return true;
		close_from_level(thread, thread->place.level + 1, false);
		return close_at_place(thread) || thread->stack.depth;
	}
	if (config.pairing == PAIR_JAVA)
		close_far_deeper(thread);
	if (config.pairing == PAIR_INNERMOST && thread->stack.depth) {
		close_call(thread, thread->stack.depth - 1, true);
		return true;
	}
	return false;
}
