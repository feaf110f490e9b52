// Follows Tcl through the functions that run a procedure.
#pragma once

#include "probe/bpf/calls.h"
#include "probe/bpf/fibers.h"

#define TCL config.tcl

static __always_inline void follow_coroutine(struct thread *thread)
{
	switch_to_fiber(thread, user_word(user_word(thread->interpreter + TCL.environment) +
					  TCL.coroutine));
}

// A procedure bears its own name, however it was called: "name" or "space::name". A method or a
// lambda is in no namespace's table, and goes by the word that called it.
__noinline __u64 tcl_read_name(struct thread *thread, __u64 frame, __u64 word)
{
	__u64 command = user_word(user_word(frame + TCL.frame_proc) + TCL.proc_command);
	__u64 entry = user_word(command + TCL.command_entry);

	if (!thread || !entry || (user_int(frame + TCL.frame_flags) & TCL.frame_skips_word))
		return read_name(thread, 0, 0, user_word(word + TCL.object_text), -1);

	__u64 space = user_word(user_word(command + TCL.command_namespace) + TCL.namespace_name);
	__u64 length = copy_text(thread->text + 1, space + sizeof("::") - 1, -1);

	opaque(length);
	if (!length || length > NAME_LIMIT + 1)
		return read_name(thread, 0, 0, entry + TCL.entry_name, -1);

	char *rest = thread->text + 1 + length;
	long name_length = copy_text(rest + 2, entry + TCL.entry_name, -1);

	if (name_length < 0)
		return read_name(thread, 0, 0, entry + TCL.entry_name, -1);
	thread->text[0] = 0;
	rest[0] = rest[1] = ':';
	length += 2 + name_length;
	thread->class_length = 0;
	thread->method_length = length > NAME_LIMIT ? NAME_LIMIT + 1 : length;
	return hash_name(thread, 1 + thread->method_length) | KEY_NAME;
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
		return_alone(thread, tcl_read_name(thread, frame, user_word(words)));
}

__noinline int tcl_event(struct thread *thread, __u32 role, __u64 interpreter, __u64 name)
{
	if (!thread)
		return 0;
	thread->interpreter = interpreter;
	if (config.mode != MODE_COUNT)
		follow_coroutine(thread);
	thread->place = (struct place){ user_word(interpreter + TCL.frame) };
	if (role == ROLE_TCL_SWITCH)
		mark_switch(thread);
	else if (role == ROLE_TCL_CALL)
		open_call(thread, tcl_read_name(thread, thread->place.context, name));
	else if (config.mode != MODE_COUNT)
		tcl_pop(thread);
	return 0;
}
