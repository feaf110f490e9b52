// The entry point of the build that ptrace puts into a process. The loader has no part in that, so
// it does not matter whether a paused thread is inside it or inside malloc, or whether there is one.
#include <errno.h>
#include <signal.h>

#include "runtime/calibrate.h"
#include "runtime/controls.h"
#include "runtime/late.h"
#include "runtime/loader.h"
#include "runtime/modules.h"
#include "runtime/pause.h"
#include "runtime/process.h"
#include "runtime/recorder.h"
#include "runtime/stacks.h"
#include "runtime/unwinders.h"

_Noreturn void injected_entry(struct injected_orders *orders);

// It leads to the loader's own, and in a static program stands for it.
struct r_debug _r_debug;

static void describe_program(const struct injected_orders *orders)
{
	enum { USUAL_STACK = 8 << 20 };
	static struct link_map program;
	const struct paused_thread *lent = orders->threads;

	program = (struct link_map){ orders->program_bias, (char *)orders->program_path,
				     (ElfW(Dyn) *)orders->program_dynamic };
	_r_debug.r_map = &program;
	process.is_static = orders->is_static;
	process.task_flags |= TASK_UNANNOUNCED;
	process.restart_offset = orders->restart_offset;
	process.first_stack = (struct range){ orders->stack_low, orders->stack_high };
	// After a fork from a later thread, the first has that one's stack.
	if (system_call(gettid) == system_call(getpid) &&
	    lent->thread_pointer - lent->sp > USUAL_STACK)
		process.first_thread_pointer = lent->thread_pointer;
}

// Calls in flight may yet be unwound, which takes the hooks in unwinders.
static void put_code_back(void)
{
	process_stop(TROUBLE_NONE);
	modules_restore(stacks_have_hooked_calls() || pause_stands_in(runtime_code()));
	late_leave();
}

static bool has_glibc_threads(const struct paused_thread *lent)
{
	return is_readable(lent->thread_pointer) &&
	       is_readable(lent->thread_pointer + TCB_AT_TID) &&
	       cpu_is_glibc_thread(lent->thread_pointer, (int32_t)system_call(gettid));
}

static enum order_result join(const struct injected_orders *orders)
{
	if (process.pool && recorder_is_listening())
		return ORDER_BUSY;
	if (fork_guard.lock)
		return ORDER_AGAIN;
	describe_program(orders);
	if (!loader_is_ready())
		return ORDER_AGAIN;
	if (!has_glibc_threads(orders->threads))
		return ORDER_UNKNOWN_THREADS;
	put_code_back();
	// A thread inside a hook of the last recording would give its call a wrong name in this one.
	if (modules_are_being_changed() ||
	    (orders->is_patient && (pause_stands_in(runtime_code()) || modules_have_stragglers())))
		return ORDER_AGAIN;

	int failure = late_join(orders->joining_id);

	process.pool_id = orders->pool_id;
	if (failure)
		return failure == -ETIMEDOUT ? ORDER_UNANSWERED : ORDER_NO_POOL;
	process.clock_gettime = loader_find_next("__vdso_clock_gettime");
	modules_restore(false);
	modules_start();
	if (process.stopped || process.unanswered) {
		put_code_back();
		return ORDER_UNANSWERED;
	}
	calibrate();
	controls_take_signals();
	return ORDER_DONE;
}

static enum order_result leave(const struct injected_orders *orders)
{
	// The process may have joined another recording since this one let it go.
	if (process.pool_id != orders->pool_id)
		return ORDER_DONE;
	// Whoever holds the lock will then soon give it up, and nobody else take it.
	process_stop(TROUBLE_NONE);
	if (fork_guard.lock)
		return ORDER_AGAIN;
	put_code_back();
	return ORDER_DONE;
}

void injected_entry(struct injected_orders *orders)
{
	pause_begin(orders->threads, orders->thread_count);
	orders->result = orders->kind == ORDER_JOIN ? join(orders) : leave(orders);
	pause_end();
	for (;;)
		system_call(tgkill, system_call(getpid), system_call(gettid), SIGSTOP);
}
