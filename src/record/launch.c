#include "record/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/personality.h>
#include <sys/wait.h>

#include "abi/sanitizers.h"
#include "base/array.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "record/attach/way_native.h"
#include "record/procfs.h"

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

void child_take_signals(struct pool *pool)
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

void child_release(void)
{
	if (!signals.pool)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(handled); i++)
		sigaction(handled[i].number, &signals.previous[i], NULL);
	sigprocmask(SIG_SETMASK, &signals.previous_mask, NULL);
	signals.pool = NULL;
}

// Puts `first` before the variable's own value.
static void prepend_setting(const char *name, const char *first)
{
	const char *rest = getenv(name) ?: "";
	_cleanup_free_ char *value = xasprintf("%s%s%s", first, *rest ? ":" : "", rest);

	setenv(name, value, true);
}

// In the child. Returns only on failure.
static void run_program(const struct program *program, const struct record_options *options,
			int pool_id)
{
	_cleanup_free_ char *id = xasprintf("%d", pool_id);

	child_release();
	setenv(POOL_VARIABLE, id, true);
	prepend_setting("LD_PRELOAD", program->runtime);
	if (program->is_sanitized) {
		prepend_setting("ASAN_OPTIONS", ASAN_SETTINGS);
		prepend_setting("LSAN_OPTIONS", LSAN_SETTINGS);
	}
	if (options->fixed_addresses &&
	    personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE) < 0)
		return;
	if (program->injected_runtime)
		inject_after_exec(program->injected_runtime, pool_id);
	execv(program->path, options->command);
}

// What the kept process is told.
struct launch_orders {
	int pool_id;
	char runtime[PATH_MAX];
};

// If the recorder ends first, it has said why.
static struct error *become_program(int from_recorder, struct program program,
				    const struct record_options *options)
{
	struct launch_orders orders;
	_cleanup_buffer_ struct buffer message = {};

	if (!read_descriptor(from_recorder, sizeof(orders), &message) ||
	    message.count != sizeof(orders))
		_exit(1);
	memcpy(&orders, message.items, sizeof(orders));
	program.runtime = orders.runtime;
	run_program(&program, options, orders.pool_id);
	return error_errno("cannot run %s", program.path);
}

// The recorder is a grandchild, so that the program never meets it in wait().
struct error *child_split(struct child *child, struct program *program,
			  const struct record_options *options)
{
	pid_t kept = getpid();
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno("cannot start the recorder");

	_cleanup_close_ int from_recorder = ends[0];
	pid_t between = fork();

	if (between == 0) {
		pid_t recorder = fork();

		if (recorder > 0)
			_exit(0);
		if (recorder < 0)
			return error_errno("cannot start the recorder");
		*child = (struct child){ .pid = kept, .is_kept = true, .orders = ends[1] };
		// The runtime's name may lead through our own pid.
		program_deinit(program);
		return program_init(program, options);
	}

	struct error *err = between < 0 ? error_errno("cannot start the recorder") : NULL;

	close(ends[1]);
	TRY(err);
	waitpid(between, NULL, 0);
	return become_program(from_recorder, *program, options);
}

static struct error *release_kept(struct child *child, const struct program *program, int pool_id)
{
	struct launch_orders orders = { pool_id };
	_cleanup_close_ int fd = child->orders;

	snprintf(orders.runtime, sizeof(orders.runtime), "%s", program->runtime);
	sigprocmask(SIG_UNBLOCK, &signals.held, NULL);
	return write_all(fd, &orders, sizeof(orders)) ?
		       NULL :
		       error_errno("cannot start %s", program->path);
}

struct error *child_launch(struct child *child, const struct program *program,
			   const struct record_options *options, const struct shared_pool *shared)
{
	int ends[2], failure = 0;

	if (child->is_kept)
		return release_kept(child, program, shared->id);
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno("cannot start %s", program->path);

	_cleanup_close_ int failures = ends[0];

	*child = (struct child){ .pid = fork() };
	if (child->pid == 0) {
		run_program(program, options, shared->id);
		failure = errno;
		write_all(ends[1], &failure, sizeof(failure));
		_exit(127);
	}
	failure = child->pid < 0 ? errno : 0;
	close(ends[1]);
	signals.pid = MAX(child->pid, 0);
	if (!failure && read(failures, &failure, sizeof(failure)) > 0)
		waitpid(child->pid, NULL, 0);
	if (failure)
		signals.pid = 0;
	sigprocmask(SIG_UNBLOCK, &signals.held, NULL);
	errno = failure;
	return failure ? error_errno("cannot run %s", program->path) : NULL;
}

void child_adopt(struct child *child, pid_t pid)
{
	*child = (struct child){ .pid = pid, .is_kept = true };
	sigprocmask(SIG_UNBLOCK, &signals.held, NULL);
}

// Asking /proc takes too long to do it for every chunk.
static bool kept_has_ended(struct child *child)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	if (child->ended || now < child->next_look)
		return false;
	child->next_look = now + 2 * NS_PER_MS;
	child->ended = process_has_ended(child->pid);
	return child->ended;
}

bool child_reap(struct child *child)
{
	siginfo_t info = {};

	if (child->is_kept)
		return kept_has_ended(child);
	if (child->ended || waitid(P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 ||
	    !info.si_pid)
		return false;
	signals.pid = 0; // before the pid can be reused
	signals.unheeded_since = 0;
	wait4(child->pid, &child->status, 0, &child->usage);
	child->ended = true;
	return true;
}

bool child_was_given_up(void)
{
	return signals.given_up;
}
