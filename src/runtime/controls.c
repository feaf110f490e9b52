#include "runtime/controls.h"

#include <signal.h>

#include "runtime/process.h"
#include "runtime/recorder.h"

static void end_recording(uint64_t now)
{
	uint64_t never = 0;

	atomic_compare_exchange_strong(&process.pool->finish_ticks, &never, now);
	recorder_wake();
}

void controls_finish(const struct thread *thread)
{
	end_recording(thread->now);
	process_stop(TROUBLE_NONE);
}

// Every hook looks at the switches, so this need not touch any thread. A program that signals
// itself is in a call of raise() or kill(), which is left to return first, as with uftrace.
static void on_signal(int number, siginfo_t *info, void *context)
{
	uint32_t action = process.settings.signal_actions[number];

	if (action != ACTION_FINISH)
		process.pool->tracing_off = action == ACTION_TRACE_OFF;
	else if (info->si_code <= SI_USER && info->si_pid == system_call(getpid))
		process.finishing = true;
	else
		end_recording(read_clock());
}

void controls_take_signals(void)
{
	enum { ACTION_HAS_RESTORER = 0x04000000 };
	// The kernel's struct sigaction.
	struct {
		void (*handler)(int number, siginfo_t *info, void *context);
		unsigned long flags;
		void (*restorer)(void);
		uint64_t mask;
	} action = { on_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK | ACTION_HAS_RESTORER,
		     cpu_return_from_signal };

	for (int number = 1; number < SIGNAL_NUMBERS; number++) {
		if (process.settings.signal_actions[number])
			system_call(rt_sigaction, number, &action, NULL, sizeof(action.mask));
	}
}
