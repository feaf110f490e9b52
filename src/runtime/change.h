// Working out a change to a thread's stack, for cpu_commit().
#pragma once

#include "runtime/state.h"
#include "runtime/watches.h"

static inline struct change begin_change(const struct thread *thread)
{
	struct frame *top = *(struct frame *const volatile *)&thread->top;
	struct change change = { top, *(uint64_t *volatile *)&top->position, NULL, NULL, 0 };

	// What the change rests on is read after what cpu_commit() checks.
	atomic_signal_fence(memory_order_seq_cst);
	return change;
}

// Adds an event to a change. False if that takes more than cpu_commit() can do.
static inline bool prepare_event(const struct thread *thread, struct change *change, uint32_t code)
{
	uint64_t now = read_clock();

	change->event = RAW_EVENT(code, now);
	if (unlikely(process.settings.switched) &&
	    (thread->tracing_off != process.pool->tracing_off || process.pool->finish_ticks ||
	     process.finishing || (process.settings.watches && watches_differ(thread))))
		return false;
	return change->position < thread->limit && thread->epoch == epoch_of(now);
}
