#include "record/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/personality.h>
#include <sys/wait.h>

#include "abi/sanitizers.h"
#include "base/file.h"
#include "base/units.h"
#include "record/launch_static.h"
#include "record/procfs.h"
#include "record/signals.h"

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

	signals_release();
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
	signals_pass_to(0);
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
	if (!failure && read(failures, &failure, sizeof(failure)) > 0)
		waitpid(child->pid, NULL, 0);
	signals_pass_to(failure ? 0 : child->pid);
	errno = failure;
	return failure ? error_errno("cannot run %s", program->path) : NULL;
}

void child_adopt(struct child *child, pid_t pid)
{
	*child = (struct child){ .pid = pid, .is_kept = true };
	signals_pass_to(0);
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
	signals_stop_passing();
	wait4(child->pid, &child->status, 0, &child->usage);
	child->ended = true;
	return true;
}
