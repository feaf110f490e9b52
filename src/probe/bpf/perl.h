// Follows a Perl that has no probes, through the functions that run its operations.
//
// A sub with context number N has level 2N. An XS sub gets no context, so it has level 2N - 1,
// between its caller and any sub that it calls.
#pragma once

#include "probe/bpf/calls.h"

#define PERL config.perl

static __always_inline __u32 perl_flags(__u64 value)
{
	return user_int(value + PERL.flags);
}

static __always_inline __u64 perl_glob_slot(__u64 glob, __u32 slot)
{
	return user_word(user_word(glob + PERL.pointer) + slot);
}

static __always_inline __u32 perl_code_flags(__u64 body)
{
	return user_int(body + PERL.code_flags);
}

// The sub that a value names. 0 if Perl must look further: a ROLE_PERL_FOUND site follows then.
__noinline __u64 perl_find_sub(__u64 value, int may_be_overloaded)
{
	__u32 flags = perl_flags(value);

	if (flags & PERL.is_reference) {
		value = user_word(value + PERL.pointer);
		flags = perl_flags(value);
		if (may_be_overloaded && (flags & PERL.is_object) &&
		    (perl_flags(user_word(user_word(value) + PERL.stash)) & PERL.is_overloaded))
			return 0;
	} else if ((flags & PERL.type_mask) == PERL.type_glob) {
		value = perl_glob_slot(value, PERL.glob_code);
		flags = perl_flags(value);
	}
	if ((flags & PERL.type_mask) != PERL.type_code)
		return 0;

	__u64 body = user_word(value);

	if (user_word(body + PERL.code_root))
		return value;
	if (perl_code_flags(body) & PERL.code_is_named)
		return 0;
	// A declaration, whose glob may have been given a sub since.
	value = perl_glob_slot(user_word(body + PERL.code_name), PERL.glob_code);
	return user_word(user_word(value) + PERL.code_root) ? value : 0;
}

// The same names as Perl's probes give.
__noinline __u64 perl_read_name(struct thread *thread, __u64 sub)
{
	__u64 body = user_word(sub), name = user_word(body + PERL.code_name);

	if (!(perl_code_flags(body) & PERL.code_is_named)) {
		__u64 glob = perl_glob_slot(name, PERL.glob_effective) ?: name;

		name = user_word(user_word(glob) + PERL.glob_name);
	}
	return read_name(thread, user_word(body + PERL.code_file), -1, name + PERL.key_text, -1);
}

// The number of a context, by its field in the stack's info. Also notes which stack that is.
static __always_inline __s64 perl_context(struct thread *thread, __u32 field)
{
	thread->place.context = user_word(thread->interpreter + PERL.stack_info);
	return user_int(thread->place.context + field);
}

__noinline int perl_enter(struct thread *thread, __u64 sub, int by_goto)
{
	if (!thread || !sub)
		return 0;
	if (config.mode != MODE_COUNT) {
		__s64 context = by_goto ? perl_context(thread, PERL.innermost_sub) :
					  perl_context(thread, PERL.innermost_context) + 1;

		if (by_goto)
			close_from_level(thread, 2 * context, true);
		thread->place.level =
			2 * context - !!(perl_code_flags(user_word(sub)) & PERL.code_is_xs);
	}
	return open_call(thread, perl_read_name(thread, sub));
}

static __always_inline __u64 perl_top_value(const struct thread *thread)
{
	return user_word(user_word(thread->interpreter + PERL.stack_pointer));
}

static __always_inline void perl_goto(struct thread *thread)
{
	__u64 op = user_word(thread->interpreter + PERL.op), value = perl_top_value(thread);

	// Otherwise it goes to a label.
	if ((user_int(op + PERL.op_flags) & PERL.op_stacked) &&
	    (perl_flags(value) & PERL.is_reference))
		perl_enter(thread, perl_find_sub(value, false), true);
}

static __always_inline void perl_return(struct thread *thread)
{
	__s64 number = perl_context(thread, PERL.innermost_context);

	thread->place.level = 2 * number;
	if (close_at_place(thread))
		return;
	close_from_level(thread, 2 * number + 1, false);
	if (close_at_place(thread) || thread->stack.depth || config.mode != MODE_FLOW)
		return;

	__u64 context =
		user_word(thread->place.context + PERL.contexts) + number * PERL.context_size;

	// The block of a sort or of List::Util ends like a sub, but is not entered like one.
	if (!(user_int(context + PERL.context_type) & PERL.context_multicall))
		return_alone(thread, perl_read_name(thread, user_word(context + PERL.context_sub)));
}

__noinline int perl_event(struct thread *thread, __u32 role, __u32 detail, __u64 first,
			  __s64 second)
{
	if (!thread)
		return 0;
	if (role != ROLE_PERL_FOUND && role != ROLE_PERL_CAUGHT)
		thread->interpreter = first;
	if (!thread->interpreter)
		return 0;

	switch (role) {
	case ROLE_PERL_CALL:
		return perl_enter(thread, perl_find_sub(perl_top_value(thread), true), false);
	case ROLE_PERL_FOUND:
		return perl_enter(thread, perl_find_sub(first, false),
				  detail == PERL_FOUND_FOR_GOTO);
	case ROLE_PERL_GOTO:
		perl_goto(thread);
		return 0;
	}
	if (config.mode == MODE_COUNT)
		return 0;

	__s64 next = perl_context(thread, PERL.innermost_context) + 1;

	switch (role) {
	case ROLE_PERL_RETURN:
		perl_return(thread);
		return 0;
	case ROLE_PERL_XS_RETURN:
		thread->place.level = 2 * next - 1;
		return close_at_place(thread);
	case ROLE_PERL_UNWIND:
		return close_from_level(thread, 2 * second + 1, true);
	default:
		// The eval that catches has lost its context by now. This ends an XS sub that
		// croaked directly inside it, for which nothing was unwound.
		return close_from_level(thread, 2 * next, true);
	}
}
