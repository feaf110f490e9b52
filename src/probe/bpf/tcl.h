// Follows a Tcl that has no probes, and tells the coroutines of one that has.
#pragma once

#include "probe/bpf/calls.h"
#include "probe/bpf/fibers.h"

#define TCL config.tcl

static __always_inline void follow_coroutine(struct thread *thread)
{
	if (thread->interpreter)
		switch_to_fiber(thread, user_word(user_word(thread->interpreter + TCL.environment) +
						  TCL.coroutine));
}

static __always_inline __u64 tcl_read_name(struct thread *thread, __u64 object)
{
	return read_name(thread, 0, 0, user_word(object + TCL.object_text), -1);
}

// Frames are also popped for `namespace eval` and the like.
static __always_inline void tcl_pop(struct thread *thread)
{
	__u64 frame = thread->place.context;

	if (close_at_place(thread) || thread->stack.depth || config.mode != MODE_FLOW)
		return;

	__u32 flags = user_int(frame + TCL.frame_flags);
	__u64 words = user_word(frame + TCL.frame_words);

	if (flags & TCL.frame_skips_word)
		words += sizeof(__u64);
	if (flags & TCL.frame_is_proc)
		return_alone(thread, tcl_read_name(thread, user_word(words)));
}

__noinline int tcl_event(struct thread *thread, __u32 role, __u64 interpreter, __u64 name)
{
	if (!thread)
		return 0;
	thread->interpreter = interpreter;
	if (config.mode != MODE_COUNT) {
		follow_coroutine(thread);
		thread->place = (struct place){ user_word(interpreter + TCL.frame) };
	}
	if (role == ROLE_TCL_SWITCH)
		mark_switch(thread);
	else if (role == ROLE_TCL_CALL)
		open_call(thread, tcl_read_name(thread, name));
	else if (config.mode != MODE_COUNT)
		tcl_pop(thread);
	return 0;
}
