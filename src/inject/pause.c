// PTRACE_SEIZE and PTRACE_INTERRUPT send no signal, so the process and its parent notice nothing.
// If we die, the kernel lets the threads go on.
#include "inject/pause.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/map.h"
#include "base/units.h"

// A thread cannot be stopped while it waits for a disk, or for a child of vfork().
#define STOP_PATIENCE NS_PER_SECOND
#define RELEASE_PATIENCE (10 * NS_PER_SECOND)

// The kernel's ERESTARTNOHAND: run the call again, unless a signal handler runs first.
// Its like range from ERESTARTSYS to ERESTART_RESTARTBLOCK.
enum { FIRST_RESTART = 512, RESTART_UNLESS_HANDLED = 514, LAST_RESTART = 516 };

// The calls that fail with EINTR after a mere stop, as signal(7) lists them, and that have then
// done nothing. Reading and writing do so on a socket with a timeout.
static const long interruptible[] = {
	SYS_epoll_pwait,    SYS_rt_sigtimedwait, SYS_semop,   SYS_semtimedop, SYS_io_getevents,
	SYS_accept,	    SYS_accept4,	 SYS_connect, SYS_recvfrom,   SYS_recvmsg,
	SYS_recvmmsg,	    SYS_sendto,		 SYS_sendmsg, SYS_sendmmsg,   SYS_read,
	SYS_readv,	    SYS_write,		 SYS_writev,  SYS_sendfile,   SYS_splice,
	SYS_io_uring_enter,
#ifdef SYS_epoll_wait
	SYS_epoll_wait,
#endif
#ifdef SYS_epoll_pwait2
	SYS_epoll_pwait2,
#endif
};

static enum stop classify(int status, int *signal_number)
{
	if (!WIFSTOPPED(status))
		return STOP_GONE;
	*signal_number = WSTOPSIG(status);
	if (status >> 16)
		return status >> 16 == PTRACE_EVENT_EXEC ? STOP_EXEC : STOP_HELD;
	return *signal_number == (SIGTRAP | 0x80) ? STOP_SYSTEM_CALL : STOP_SIGNAL;
}

static bool is_zombie(pid_t tid)
{
	struct process_state state;

	return !process_read_state(tid, &state) || state.is_zombie;
}

enum stop await_stop(pid_t tid, uint64_t deadline, int *signal_number)
{
	sigset_t changes;

	sigemptyset(&changes);
	sigaddset(&changes, SIGCHLD);
	for (bool was_quiet = false;;) {
		int status;
		pid_t found = waitpid(tid, &status, __WALL | WNOHANG);

		if (found)
			return found < 0 ? STOP_GONE : classify(status, signal_number);
		// The end of a main thread is not reported before that of the others.
		if (was_quiet && is_zombie(tid))
			return STOP_GONE;
		if (clock_now(CLOCK_MONOTONIC) > deadline)
			return STOP_LATE;
		was_quiet = sigtimedwait(&changes, NULL, &(struct timespec){ 0, 5 * NS_PER_MS }) <
			    0;
	}
}

// A signal that comes first is delivered, and the thread then stops at the start of its handler.
static enum stop await_hold(pid_t tid, uint64_t deadline)
{
	for (;;) {
		int number = 0;
		enum stop stop = await_stop(tid, deadline, &number);

		if (stop == STOP_HELD || stop >= STOP_GONE)
			return stop;
		ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
		ptrace(PTRACE_CONT, tid, NULL, (long)(stop == STOP_SIGNAL ? number : 0));
	}
}

bool hold_again(pid_t tid)
{
	ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	ptrace(PTRACE_CONT, tid, NULL, NULL);
	return await_hold(tid, UINT64_MAX) == STOP_HELD;
}

bool will_restart(const struct registers *registers)
{
	long result = registers_result(registers);

	return registers_system_call(registers) >= 0 && result <= -FIRST_RESTART &&
	       result >= -LAST_RESTART;
}

// Done at once, so that it holds even if we are killed.
static void spare_interruption(struct held_thread *thread)
{
	if (registers_result(&thread->registers) != -EINTR)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(interruptible); i++) {
		if (interruptible[i] == registers_system_call(&thread->registers)) {
			registers_set_result(&thread->registers, -RESTART_UNLESS_HANDLED);
			registers_write(thread->tid, &thread->registers);
		}
	}
}

static enum stop take_hold(struct held_thread *thread, uint64_t deadline)
{
	enum stop stop = await_hold(thread->tid, deadline);

	if (stop == STOP_HELD && !registers_read(thread->tid, &thread->registers))
		return STOP_GONE;
	thread->is_stopped = stop == STOP_HELD;
	if (thread->is_stopped)
		spare_interruption(thread);
	return stop;
}

static void start(struct pause *pause, pid_t pid)
{
	sigset_t changes;

	*pause = (struct pause){ .pid = pid, .began = clock_now(CLOCK_MONOTONIC) };
	sigemptyset(&changes);
	sigaddset(&changes, SIGCHLD);
	sigprocmask(SIG_BLOCK, &changes, &pause->own_mask);
}

static struct error *seize_new_threads(struct pause *pause, struct map *seen)
{
	struct thread_ids ids = {};
	struct error *err = NULL;

	list_threads(pause->pid, &ids);
	for (size_t i = 0; i < ids.count && !err; i++) {
		pid_t tid = ids.items[i];

		if (map_get(seen, tid))
			continue;
		map_set(seen, tid, true);
		if (ptrace(PTRACE_SEIZE, tid, NULL, (long)PTRACE_O_TRACESYSGOOD) == 0) {
			ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
			array_push(&pause->threads, (struct held_thread){ tid });
			continue;
		}

		int failure = errno;

		if (failure != ESRCH && !is_zombie(tid))
			err = error_hint(
				error_new("cannot trace thread %d of process %d: %s", tid,
					  pause->pid, strerror(failure)),
				"a debugger may have it; otherwise run this as root, with sudo");
	}
	array_free(&ids);
	return err;
}

// Until none is left that could start another.
struct error *pause_begin(struct pause *pause, pid_t pid)
{
	_cleanup_map_ struct map seen = {};
	size_t held = 0, known;

	start(pause, pid);
	do {
		known = seen.count;
		TRY(seize_new_threads(pause, &seen));
		while (held < pause->threads.count) {
			struct held_thread *thread = &pause->threads.items[held];
			enum stop stop = take_hold(thread, pause->began + STOP_PATIENCE);

			if (stop == STOP_LATE)
				return error_hint(
					error_new("thread %d of process %d does not stop",
						  thread->tid, pid),
					"it may be frozen, or waiting for a disk or a child; try again");
			if (stop == STOP_GONE)
				*thread = pause->threads.items[--pause->threads.count];
			else
				held++;
		}
	} while (seen.count > known);
	return held ? NULL : error_new("process %d has ended", pid);
}

// The area for restartable sequences is registered just after the thread gets its id, and glibc
// fills in __rseq_size only once that call has returned.
static bool libc_is_ready(pid_t pid, const struct registers *registers)
{
	uint64_t pointer = registers_describe(registers).thread_pointer;
	long number = registers_system_call(registers);
	uint8_t block[CONTROL_BLOCK_BYTES];

	return number != SYS_set_robust_list && number != SYS_rseq &&
	       registers_result(registers) != -ENOSYS &&
	       memory_read(pid, pointer, block, sizeof(block)) &&
	       control_block_is_ready(block, pointer);
}

struct error *pause_begin_at_start(struct pause *pause, pid_t pid, int go)
{
	enum { MOST_STOPS = 200 };
	struct held_thread thread = { pid };
	int stops = 0, number = 0;

	start(pause, pid);
	if (ptrace(PTRACE_SEIZE, pid, NULL, (long)(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC)) < 0)
		return error_hint(error_errno("cannot use ptrace, which a static program needs"),
				  "link it without -static");
	write_all(go, "", 1);
	for (bool has_run = false; stops < MOST_STOPS;) {
		enum stop stop = await_stop(pid, UINT64_MAX, &number);

		if (stop == STOP_GONE)
			return error_new("the program ended before its libc had started");
		has_run |= stop == STOP_EXEC;
		stops += stop == STOP_SYSTEM_CALL;
		if (stop == STOP_SYSTEM_CALL && registers_read(pid, &thread.registers) &&
		    libc_is_ready(pid, &thread.registers))
			break;
		ptrace(has_run ? PTRACE_SYSCALL : PTRACE_CONT, pid, NULL,
		       (long)(stop == STOP_SIGNAL ? number : 0));
	}
	thread.is_stopped = stops < MOST_STOPS && hold_again(pid) &&
			    registers_read(pid, &thread.registers);
	if (!thread.is_stopped)
		return error_new("the program does not start as those of glibc do");
	array_push(&pause->threads, thread);
	return NULL;
}

static void release(struct held_thread *thread)
{
	if (thread->is_stopped)
		registers_write(thread->tid, &thread->registers);
	// One that was killed meanwhile lingers until it is waited for.
	if (ptrace(PTRACE_DETACH, thread->tid, NULL, NULL) < 0)
		waitpid(thread->tid, NULL, __WALL | WNOHANG);
}

void pause_keep_only(struct pause *pause, size_t index)
{
	for (size_t i = 0; i < pause->threads.count; i++) {
		if (i != index)
			release(&pause->threads.items[i]);
	}
	pause->threads.items[0] = pause->threads.items[index];
	pause->threads.count = 1;
}

static void repay(const struct pause *pause)
{
	const struct loan *loan = &pause->loan;
	pid_t tid = pause->threads.items->tid;

	ptrace(PTRACE_SETSIGMASK, tid, sizeof(loan->signal_mask), &loan->signal_mask);
	if (loan->vectors.count)
		vectors_write(tid, &loan->vectors);
	if (loan->owes_stop)
		kill(pause->pid, SIGSTOP);
}

// Only a thread that has stopped can be let go, so the late ones come last.
void pause_end(struct pause *pause)
{
	if (!pause->pid)
		return;
	if (pause->loan.is_made)
		repay(pause);
	array_for_each(thread, &pause->threads) {
		if (thread->is_stopped || take_hold(thread, 0) != STOP_LATE) {
			release(thread);
			thread->tid = 0;
		}
	}

	uint64_t deadline = clock_now(CLOCK_MONOTONIC) + RELEASE_PATIENCE;

	array_for_each(thread, &pause->threads) {
		if (thread->tid && take_hold(thread, deadline) == STOP_HELD)
			release(thread);
	}
	sigprocmask(SIG_SETMASK, &pause->own_mask, NULL);
	buffer_deinit(&pause->loan.vectors);
	array_free(&pause->threads);
	*pause = (struct pause){};
}
