#include "inject/pause_calls.h"

#include <errno.h>
#include <linux/rseq.h>
#include <sys/ptrace.h>

// PTRACE_GET_RSEQ_CONFIGURATION, of Linux 5.13.
#define GET_RESTART_AREA 0x420f

struct restart_area {
	uint64_t address;
	uint32_t size, signature, flags, padding;
};

struct error *find_system_call(const struct target *target, uint64_t *instruction)
{
	uint8_t page[4096];

	array_for_each(file, &target->files) {
		for (uint64_t at = file->start;
		     at < file->end && target_read(target, at, page, sizeof(page));
		     at += sizeof(page)) {
			const uint8_t *found = memmem(page, sizeof(page), SYSTEM_CALL_BYTES,
						      strlen(SYSTEM_CALL_BYTES));

			if (found) {
				*instruction = at + (found - page);
				return NULL;
			}
		}
	}
	return error_hint(error_new("cannot read the code of %s", target->name),
			  "it may just have called exec(), or ended; try again");
}

static struct restart_area read_restart_area(pid_t tid)
{
	struct restart_area area = {};

	ptrace(GET_RESTART_AREA, tid, sizeof(area), &area);
	return area;
}

int64_t pause_restart_offset(const struct pause *pause)
{
	enum { FURTHEST_STATIC_TLS = 1 << 20 };
	const struct held_thread *thread = pause->threads.items;
	struct restart_area area = read_restart_area(thread->tid);
	int64_t offset =
		(int64_t)(area.address - registers_describe(&thread->registers).thread_pointer);

	if (!area.address)
		return 0;
	return restart_signature_is_ours(area.signature) && llabs(offset) < FURTHEST_STATIC_TLS ?
		       offset :
		       NO_RESTART_AREA;
}

// The kernel would send the thread back to the start of its restartable sequence, but forgets the
// sequence once the thread runs elsewhere.
static void abort_sequence(struct held_thread *thread)
{
	struct restart_area area = read_restart_area(thread->tid);
	uint64_t pc = registers_describe(&thread->registers).pc, address = 0;
	struct rseq_cs sequence;

	if (area.address &&
	    memory_read(thread->tid, area.address + offsetof(struct rseq, rseq_cs), &address,
			sizeof(address)) &&
	    address && memory_read(thread->tid, address, &sequence, sizeof(sequence)) &&
	    pc - sequence.start_ip < sequence.post_commit_offset)
		registers_set_pc(&thread->registers, sequence.abort_ip);
}

void pause_borrow(struct pause *pause)
{
	// The kernel takes the program's handler away for a fault that is blocked.
	static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS };
	struct held_thread *thread = pause->threads.items;
	uint64_t blocked = UINT64_MAX;

	if (pause->loan.is_made)
		return;
	abort_sequence(thread);
	pause->loan.is_made = ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof(blocked),
				     &pause->loan.signal_mask) == 0;
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		blocked &= ~(1ULL << (faults[i] - 1));
	blocked |= pause->loan.signal_mask;
	ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(blocked), &blocked);
}

// Lets the thread run to its next system call, or to its own SIGSTOP.
static struct error *advance(struct pause *pause, int request, uint64_t deadline,
			     _Atomic uint32_t *give_up)
{
	pid_t tid = pause->threads.items->tid;

	for (int passed = 0;;) {
		int number = 0;
		siginfo_t info = {};

		ptrace(request, tid, NULL, (long)passed);

		enum stop stop = await_stop(tid, deadline, &number);

		if (stop == STOP_LATE) {
			*give_up = true;
			stop = await_stop(tid, UINT64_MAX, &number);
		}
		if (stop == STOP_GONE)
			return error_new("process %d has ended", pause->pid);
		if (stop == STOP_SYSTEM_CALL)
			return NULL;
		passed = 0;
		if (stop != STOP_SIGNAL || ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) < 0)
			continue;
		if (number == SIGSTOP && info.si_code == SI_TKILL && request == PTRACE_CONT)
			return NULL;
		if (number != SIGSTOP && info.si_code > 0)
			return error_new(
				"our code got a signal in process %d, which was spared it: %s",
				pause->pid, strsignal(number));
		pause->loan.owes_stop |= number == SIGSTOP;
		passed = number == SIGSTOP ? 0 : number;
	}
}

static struct error *step_to_system_call(struct pause *pause, struct registers *registers)
{
	_Atomic uint32_t unused;

	TRY(advance(pause, PTRACE_SYSCALL, UINT64_MAX, &unused));
	return registers_read(pause->threads.items->tid, registers) ?
		       NULL :
		       error_new("process %d has ended", pause->pid);
}

struct error *pause_system_call(struct pause *pause, uint64_t instruction, long number,
				const uint64_t arguments[CALL_ARGUMENTS], long *result)
{
	const struct held_thread *thread = pause->threads.items;
	struct registers registers = thread->registers;

	pause_borrow(pause);
	registers_prepare_system_call(&registers, instruction, number, arguments);
	registers_write(thread->tid, &registers);
	TRY(step_to_system_call(pause, &registers));
	TRY(step_to_system_call(pause, &registers));
	*result = registers_result(&registers);
	hold_again(thread->tid);
	return NULL;
}

struct error *pause_run(struct pause *pause, uint64_t function, uint64_t argument, uint64_t stack,
			uint64_t deadline, _Atomic uint32_t *give_up)
{
	const struct held_thread *thread = pause->threads.items;
	struct registers registers = thread->registers;

	pause_borrow(pause);
	registers_prepare_call(&registers, function, stack, ARGUMENTS(argument));
	registers_write(thread->tid, &registers);
	return advance(pause, PTRACE_CONT, deadline, give_up);
}

// A trap would be a signal, which changes a program that ignores or blocks it.
struct error *pause_call(struct pause *pause, uint64_t instruction, uint64_t function,
			 const uint64_t arguments[CALL_ARGUMENTS], uint64_t stack, uint64_t *result)
{
	const struct held_thread *thread = pause->threads.items;
	struct registers registers = thread->registers;
	uint64_t slot = registers_prepare_call(&registers, function, stack, arguments);

	pause_borrow(pause);
	if ((!pause->loan.vectors.count && !vectors_read(thread->tid, &pause->loan.vectors)) ||
	    !memory_write(thread->tid, slot, &instruction, sizeof(instruction)))
		return error_errno("cannot make a call in process %d", pause->pid);
	registers_write(thread->tid, &registers);
	do
		TRY(step_to_system_call(pause, &registers));
	while (registers_describe(&registers).sp <= slot);
	*result = registers_take_returned(&registers);
	registers_write(thread->tid, &registers);
	TRY(step_to_system_call(pause, &registers));
	hold_again(thread->tid);
	return NULL;
}
