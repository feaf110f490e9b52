#include "record/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/units.h"

enum signal_use {
	SIGNAL_WAKES, // for the recorder alone, which a failed write must not end
	SIGNAL_PASSES, // for the program
	SIGNAL_STOPS, // for the program; once that has ended, it ends the recording
};

static const struct {
	int number;
	enum signal_use use;
} handled[] = {
	{ SIGINT, SIGNAL_STOPS },   { SIGTERM, SIGNAL_STOPS },	{ SIGHUP, SIGNAL_STOPS },
	{ SIGQUIT, SIGNAL_STOPS },  { SIGUSR1, SIGNAL_PASSES }, { SIGUSR2, SIGNAL_PASSES },
	{ SIGALRM, SIGNAL_PASSES }, { SIGCHLD, SIGNAL_WAKES },	{ SIGXFSZ, SIGNAL_WAKES },
	{ SIGPIPE, SIGNAL_WAKES },
};

static struct {
	struct pool *pool;
	volatile sig_atomic_t pid; // 0 once the child is reaped
	volatile sig_atomic_t given_up;
	volatile uint64_t unheeded_since; // when the recorder itself was first told to stop
	struct sigaction previous[ARRAY_SIZE(handled)];
	sigset_t held, previous_mask;
} signals;

// The terminal signals the whole process group, and so may the program itself. But a hangup goes
// to the session's leader alone, and an alarm set before our exec to us alone.
static bool has_reached_program(int number, const siginfo_t *info)
{
	if (info->si_code != SI_KERNEL)
		return info->si_pid == signals.pid;
	return number != SIGALRM && (number != SIGHUP || getsid(0) != getpid());
}

// A script can keep the recorder from its loop for ever. timeout(1) sends its signal twice, so only
// one that comes much later than the first means "quit now".
static void quit_if_stuck(int number)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);
	siginfo_t info = {};

	if (signals.pid &&
	    (waitid(P_PID, signals.pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || !info.si_pid))
		return;
	if (signals.unheeded_since && now - signals.unheeded_since > NS_PER_SECOND)
		_exit(128 + number);
	signals.unheeded_since = signals.unheeded_since ?: now;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	int saved = errno;
	size_t row = 0;

	while (handled[row].number != number)
		row++;
	if (handled[row].use == SIGNAL_STOPS)
		quit_if_stuck(number);
	if (!signals.pid)
		signals.given_up |= handled[row].use == SIGNAL_STOPS;
	else if (handled[row].use != SIGNAL_WAKES && !has_reached_program(number, info))
		kill(signals.pid, number);
	pool_wake_recorder(signals.pool);
	errno = saved;
}

void signals_take(struct pool *pool)
{
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };

	signals.pool = pool;
	signals.given_up = false;
	signals.unheeded_since = 0;
	sigemptyset(&signals.held);
	for (size_t i = 0; i < ARRAY_SIZE(handled); i++) {
		if (handled[i].number != SIGXFSZ)
			sigaddset(&signals.held, handled[i].number);
	}
	sigprocmask(SIG_BLOCK, &signals.held, &signals.previous_mask);
	for (size_t i = 0; i < ARRAY_SIZE(handled); i++)
		sigaction(handled[i].number, &action, &signals.previous[i]);
}

void signals_release(void)
{
	if (!signals.pool)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(handled); i++)
		sigaction(handled[i].number, &signals.previous[i], NULL);
	sigprocmask(SIG_SETMASK, &signals.previous_mask, NULL);
	signals.pool = NULL;
}

void signals_pass_to(pid_t child)
{
	signals.pid = child;
	sigprocmask(SIG_UNBLOCK, &signals.held, NULL);
}

void signals_stop_passing(void)
{
	signals.pid = 0;
	signals.unheeded_since = 0;
}

bool signals_ask_to_stop(void)
{
	return signals.given_up;
}
