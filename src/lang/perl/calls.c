#include "lang/perl/calls.h"

#include "lang/hooks.h"
#include "lang/perl/subs.h"
#include "lang/simple_values.h"

// The function, its argument and the type of the entry.
enum { GUARD_SLOTS = 3 };

// No two open calls have their guards at one height.
static inline uintptr_t key_of(pTHX_ guard_t guard)
{
	return (uintptr_t)&PL_savestack ^ (uintptr_t)guard << 32;
}

static HOOK_THREAD_LOCAL struct {
	const void *interpreter;
	const AV *first, *current;
} stacks;

// Each of Coro's coroutines has its own stacks. So has a thread's interpreter, but what that runs
// as it is cloned or destroyed belongs in the call that waits for it.
static inline void follow_coroutine(pTHX)
{
	if (LIKELY(PL_mainstack == stacks.current))
		return;
	if (!stacks.interpreter)
		stacks = (typeof(stacks)){ &PL_mainstack, PL_mainstack };
	if (stacks.interpreter != &PL_mainstack)
		return;
	stacks.current = PL_mainstack;
	methods_switch_fiber(PL_mainstack == stacks.first ? 0 : (uintptr_t)PL_mainstack);
}

static const char *type_of(const SV *referent)
{
	if (SvOBJECT(referent))
		return HvNAME(SvSTASH(referent)) ?: "__ANON__";
	switch (SvTYPE(referent)) {
	case SVt_PVAV:
		return "ARRAY";
	case SVt_PVHV:
		return "HASH";
	case SVt_PVCV:
		return "CODE";
	case SVt_PVGV:
		return "GLOB";
	default:
		return SvROK(referent) ? "REF" : "SCALAR";
	}
}

// To read a tied or magical value could run the program's code.
static struct simple_value simple_value_of(const SV *value)
{
	if (!value)
		return simple_word("undef");
	if (SvGMAGICAL(value))
		return simple_type("magical");
	if (SvROK(value))
		return simple_type(type_of(SvRV(value)));
	if (SvPOK(value))
		return simple_string(SvPVX_const(value), SvCUR(value));
	if (SvIOK(value) && SvIsUV(value) && SvIVX(value) < 0)
		return simple_float((double)SvUVX(value));
	if (SvIOK(value))
		return simple_integer(SvIVX(value));
	if (SvNOK(value))
		return simple_float(SvNVX(value));
	return isGV_with_GP(value) ? simple_type("glob") : simple_word("undef");
}

static void leave_with_results(pTHX_ uintptr_t key, SSize_t mark)
{
	SSize_t count = PL_stack_sp - PL_stack_base - mark;
	struct simple_value result = count > 1	? simple_type("list") :
				     count == 1 ? simple_value_of(*PL_stack_sp) :
						  simple_word("()");

	follow_coroutine(aTHX);
	method_leave_with(key, &result);
}

static void do_nothing(pTHX_ void *key)
{
}

static void leave(pTHX_ void *key)
{
	follow_coroutine(aTHX);
	method_leave((uintptr_t)key);
}

// A sub that returns has its results in place before its scope is left.
static void leave_context_with_results(pTHX_ void *key)
{
	OPCODE type = PL_op ? PL_op->op_type : OP_NULL;

	if (cxstack_ix >= 0 && (type == OP_LEAVESUB || type == OP_LEAVESUBLV || type == OP_RETURN))
		leave_with_results(aTHX_(uintptr_t) key, CX_CUR()->blk_oldsp);
	else
		leave(aTHX_ key);
}

static inline guard_t push(pTHX_ DESTRUCTORFUNC_t function)
{
	guard_t guard = PL_savestack_ix;

	follow_coroutine(aTHX);
	SAVEDESTRUCTOR_X(function, key_of(aTHX_ guard));
	return guard;
}

static bool is_guard(pTHX_ guard_t guard, DESTRUCTORFUNC_t function)
{
	return guard >= 0 && guard + GUARD_SLOTS <= PL_savestack_ix &&
	       PL_savestack[guard].any_dxptr == function &&
	       (uintptr_t)PL_savestack[guard + 1].any_ptr == key_of(aTHX_ guard);
}

guard_t guard_push(pTHX)
{
	return push(aTHX_ do_nothing);
}

guard_t guard_idle_below(pTHX_ SSize_t height)
{
	return is_guard(aTHX_ height - GUARD_SLOTS, do_nothing) ? height - GUARD_SLOTS : -1;
}

// What was saved after it must stay, so then it is only made idle.
void guard_drop(pTHX_ guard_t guard)
{
	PL_savestack[guard].any_dxptr = do_nothing;
	if (PL_savestack_ix == guard + GUARD_SLOTS)
		PL_savestack_ix = guard;
}

void guard_give_file(pTHX_ guard_t guard, struct method *top_level)
{
	PL_savestack[guard].any_dxptr = leave;
	method_enter(top_level, key_of(aTHX_ guard));
}

// A sub has no list of parameters, so it is another method for each number of arguments.
static __attribute__((noinline)) void enter_with_values(pTHX_ CV *sub, uintptr_t key,
							SV **arguments, size_t count)
{
	struct method *method = subs_method(aTHX_ sub, MIN(count, MOST_PARAMETERS));
	uint32_t wanted = method_wanted_values(method);
	struct simple_value values[MOST_PARAMETERS];

	for (size_t i = 0; i < count && i < MOST_PARAMETERS; i++) {
		if (wanted >> i & 1)
			values[i] = simple_value_of(arguments[i]);
	}
	method_enter_with(method, key, values);
}

void sub_begin_in_context(pTHX)
{
	CV *sub = CX_CUR()->blk_sub.cv;

	if (LIKELY(!methods_settings()->has_values)) {
		method_enter(subs_method(aTHX_ sub, 0), key_of(aTHX_ push(aTHX_ leave)));
		return;
	}

	AV *arguments = GvAV(PL_defgv);
	bool is_plain = arguments && !SvRMAGICAL(arguments);

	enter_with_values(aTHX_ sub, key_of(aTHX_ push(aTHX_ leave_context_with_results)),
			  is_plain ? AvARRAY(arguments) : NULL,
			  is_plain ? AvFILLp(arguments) + 1 : 0);
}

guard_t sub_begin(pTHX_ CV *sub, SV **arguments, size_t count)
{
	guard_t guard = push(aTHX_ leave);

	if (LIKELY(!methods_settings()->has_values))
		method_enter(subs_method(aTHX_ sub, 0), key_of(aTHX_ guard));
	else
		enter_with_values(aTHX_ sub, key_of(aTHX_ guard), arguments, count);
	return guard;
}

// An XS sub can unwind its caller's scope, and the guard with it.
void sub_end(pTHX_ guard_t guard, SSize_t mark)
{
	if (!is_guard(aTHX_ guard, leave))
		return;
	guard_drop(aTHX_ guard);
	if (LIKELY(!methods_settings()->has_values))
		leave(aTHX_(void *) key_of(aTHX_ guard));
	else
		leave_with_results(aTHX_ key_of(aTHX_ guard), mark);
}
