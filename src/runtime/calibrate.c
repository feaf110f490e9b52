// Traces an empty function through the real hooks, into a buffer that nobody else reads.
// It takes about 50 microseconds.
#include "runtime/calibrate.h"

#include "runtime/lookup.h"
#include "runtime/paired.h"
#include "runtime/process.h"
#include "runtime/thread.h"

enum { ROUNDS = 15, CALLS = 32 };

struct hook calibration_hook = { (uintptr_t)cpu_calibration_body, RAW_ENTRY,
				 .kind = CALIBRATION_SITE };

static __attribute__((noinline)) void call_with_paired_hooks(void)
{
	__cyg_profile_func_enter(call_with_paired_hooks, NULL);
	__cyg_profile_func_exit(call_with_paired_hooks, NULL);
}

static void insert_sorted(uint32_t *values, size_t count, uint32_t value)
{
	for (; count && values[count - 1] > value; count--)
		values[count] = values[count - 1];
	values[count] = value;
}

static struct call_cost measure(struct thread *thread, void (*call)(void))
{
	uint32_t whole[ROUNDS] = {}, inside[ROUNDS] = {};

	for (size_t round = 0; round < ROUNDS; round++) {
		thread->top->position = thread->scratch;
		for (size_t i = 0; i <= CALLS + 1; i++)
			call();

		// The last events are entries and exits in turn. The first may include an epoch.
		const uint64_t *events = thread->top->position - 2L * (CALLS + 1);
		uint32_t within = 0;

		if (events < thread->scratch)
			return (struct call_cost){};
		for (size_t i = 0; i < CALLS; i++)
			within += (uint32_t)(events[2 * i + 1] - events[2 * i]);
		insert_sorted(whole, round,
			      (uint32_t)(events[2L * CALLS] - events[0]) * (256 / CALLS));
		insert_sorted(inside, round, within * (256 / CALLS));
	}
	return (struct call_cost){ whole[ROUNDS / 2], inside[ROUNDS / 2] };
}

void calibrate(void)
{
	static uint64_t scratch[SCRATCH_WORDS];
	static struct thread thread = { .chunk = -1, .scratch = scratch };
	struct thread *real = current_thread;
	uint64_t mask;

	if (atomic_exchange(&process.pool->cost_claimed, 1) || !process_lock(&mask))
		return;
	thread_reset(&thread);
	thread.own.root.scope = (struct scope){ DEPTH_UNLIMITED, 0 };
	thread.limit = scratch + SCRATCH_WORDS / 2;
	thread.published = &thread.unused_word;
	thread_forget_epoch(&thread);
	thread.tracing_off = process.pool->tracing_off;
	lookup_add((uintptr_t)call_with_paired_hooks, &calibration_hook);
	mutex_unlock(&fork_guard.lock);

	set_current_thread(&thread);
	process.pool->costs[STYLE_RETURN_HOOK] = measure(&thread, cpu_calibration_call);
	process.pool->costs[STYLE_PAIRED_HOOKS] = measure(&thread, call_with_paired_hooks);
	set_current_thread(real);
	restore_signals(mask);
}
