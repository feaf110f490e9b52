// A filter is a classic BPF program, which we run for each of our system calls. Their arguments are
// not known, so a branch that depends on one is followed both ways.
#include "inject/seccomp.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

enum { MOST_STEPS = 1 << 20 };

#define NEEDED(name, use)                     \
	{                                     \
#name, SYS_##name, use, false \
	}
#define WANTED(name, use)                    \
	{                                    \
#name, SYS_##name, use, true \
	}

static const struct system_call {
	const char *name;
	uint32_t number;
	unsigned use; // or 0 for any
	bool may_fail;
} system_calls[] = {
	NEEDED(mmap, 0),
	NEEDED(munmap, 0),
	NEEDED(mprotect, 0),
	NEEDED(madvise, 0),
	NEEDED(shmat, 0),
	NEEDED(shmdt, 0),
	NEEDED(futex, 0),
	NEEDED(getpid, 0),
	NEEDED(gettid, 0),
	NEEDED(tgkill, 0),
	NEEDED(rt_sigprocmask, 0),
	NEEDED(clock_gettime, 0),
	WANTED(restart_syscall, 0),
	WANTED(getppid, 0),
	WANTED(kill, 0),
#ifdef SYS_stat
	WANTED(stat, 0),
	WANTED(readlink, 0),
#endif
	WANTED(prctl, 0),
	WANTED(rseq, 0),
	WANTED(getcpu, 0),
	WANTED(sigaltstack, 0),
	WANTED(process_vm_readv, 0),
	NEEDED(openat, USE_LOADER | USE_READINGS),
	NEEDED(read, USE_LOADER | USE_READINGS),
	NEEDED(close, USE_LOADER | USE_READINGS | USE_FILE),
	NEEDED(socketpair, USE_FILE),
	NEEDED(recvmsg, USE_FILE),
	NEEDED(newfstatat, USE_LOADER),
	NEEDED(fstat, USE_LOADER),
	NEEDED(brk, USE_LOADER),
	NEEDED(clone, USE_LOADER),
	NEEDED(exit, USE_LOADER),
	WANTED(clone3, USE_LOADER),
	WANTED(getrlimit, USE_LOADER),
	WANTED(set_robust_list, USE_LOADER),
	WANTED(memfd_create, USE_LOADER),
	WANTED(rt_sigaction, USE_LOADER), // by glibc, at a process's second thread
	WANTED(clock_nanosleep, USE_LOADER),
	WANTED(getcwd, USE_LOADER),
	WANTED(readlinkat, USE_LOADER),
	WANTED(getrusage, USE_READINGS),
	WANTED(perf_event_open, USE_READINGS),
	WANTED(ioctl, USE_READINGS),
	WANTED(fcntl, USE_READINGS),
};

struct word {
	uint32_t value;
	bool is_known;
};

struct machine {
	size_t next;
	struct word a, x, memory[BPF_MEMWORDS];
};

struct filter {
	struct sock_filter code[BPF_MAXINSNS];
	size_t count;
};

static struct word load(const struct machine *machine, struct sock_filter at, uint32_t number)
{
	switch (BPF_MODE(at.code)) {
	case BPF_IMM:
		return (struct word){ at.k, true };
	case BPF_MEM:
		return machine->memory[at.k % BPF_MEMWORDS];
	case BPF_ABS:
		if (at.k == offsetof(struct seccomp_data, nr))
			return (struct word){ number, true };
		return (struct word){ OWN_AUDIT_ARCH, at.k == offsetof(struct seccomp_data, arch) };
	default:
		return (struct word){};
	}
}

static struct word operand_of(const struct machine *machine, struct sock_filter at)
{
	return BPF_SRC(at.code) == BPF_X ? machine->x : (struct word){ at.k, true };
}

static struct word compute(unsigned operation, struct word left, struct word right)
{
	uint32_t a = left.value, b = right.value;
	bool is_known = left.is_known && right.is_known;

	switch (operation) {
	case BPF_AND:
		return (struct word){ a & b, is_known };
	case BPF_OR:
		return (struct word){ a | b, is_known };
	case BPF_ADD:
		return (struct word){ a + b, is_known };
	case BPF_SUB:
		return (struct word){ a - b, is_known };
	default:
		return (struct word){};
	}
}

static bool holds(unsigned test, uint32_t a, uint32_t b)
{
	return test == BPF_JEQ ? a == b :
	       test == BPF_JGT ? a > b :
	       test == BPF_JGE ? a >= b :
				 a & b;
}

static bool is_harmless(struct word verdict, const struct system_call *call)
{
	uint32_t action = verdict.value & SECCOMP_RET_ACTION_FULL;

	return verdict.is_known && (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
				    (action == SECCOMP_RET_ERRNO && call->may_fail));
}

// For an instruction that neither jumps nor returns.
static void execute(struct machine *machine, struct sock_filter at, uint32_t number)
{
	struct word *stored = &machine->memory[at.k % BPF_MEMWORDS];

	switch (BPF_CLASS(at.code)) {
	case BPF_LD:
		machine->a = load(machine, at, number);
		break;
	case BPF_LDX:
		machine->x = load(machine, at, number);
		break;
	case BPF_ST:
		*stored = machine->a;
		break;
	case BPF_STX:
		*stored = machine->x;
		break;
	case BPF_ALU:
		machine->a = compute(BPF_OP(at.code), machine->a, operand_of(machine, at));
		break;
	default:
		machine->a = machine->x = BPF_MISCOP(at.code) == BPF_TAX ? machine->a : machine->x;
	}
}

// The ways through a filter that are yet to be followed.
struct paths {
	ARRAY_FIELDS(struct machine);
};

// Moves the last path on, and adds the other way if it could go either.
static void jump(struct paths *paths, struct sock_filter at)
{
	struct machine *machine = array_last(paths);
	struct word operand = operand_of(machine, at);

	if (BPF_OP(at.code) == BPF_JA) {
		machine->next += at.k;
	} else if (machine->a.is_known && operand.is_known) {
		machine->next += holds(BPF_OP(at.code), machine->a.value, operand.value) ? at.jt :
											   at.jf;
	} else {
		struct machine other = *machine;

		machine->next += at.jt;
		other.next += at.jf;
		array_push(paths, other);
	}
}

static bool allows(const struct filter *filter, const struct system_call *call)
{
	struct paths paths = {};
	bool is_allowed = true;

	array_push(&paths, (struct machine){ .a.is_known = true, .x.is_known = true });
	for (size_t steps = 0; paths.count && is_allowed; steps++) {
		struct machine *machine = array_last(&paths);

		is_allowed = machine->next < filter->count && steps < MOST_STEPS;
		if (!is_allowed)
			break;

		struct sock_filter at = filter->code[machine->next++];
		struct word constant = { at.k, true };

		if (BPF_CLASS(at.code) == BPF_RET) {
			is_allowed = is_harmless(BPF_RVAL(at.code) == BPF_A ? machine->a : constant,
						 call);
			paths.count--;
		} else if (BPF_CLASS(at.code) == BPF_JMP) {
			jump(&paths, at);
		} else {
			execute(machine, at, call->number);
		}
	}
	array_free(&paths);
	return is_allowed;
}

struct filters {
	ARRAY_FIELDS(struct filter);
};

static bool is_known(const struct filters *filters, const struct filter *filter)
{
	array_for_each(other, filters) {
		if (other->count == filter->count &&
		    !memcmp(other->code, filter->code, filter->count * sizeof(*filter->code)))
			return true;
	}
	return false;
}

// The kernel says ENOENT past a thread's last filter, and EINVAL for a thread that has none.
static struct error *read_filters(const struct target *target, struct filters *filters)
{
	_cleanup_pause_ struct pause pause = {};
	_cleanup_free_ struct filter *filter = xcalloc(1, sizeof(*filter));

	TRY(pause_begin(&pause, target->pid));
	array_for_each(thread, &pause.threads) {
		for (long index = 0, count; (count = ptrace(PTRACE_SECCOMP_GET_FILTER, thread->tid,
							    index, filter->code)) > 0;
		     index++) {
			filter->count = count;
			if (!is_known(filters, filter))
				array_push(filters, *filter);
		}
	}
	if (filters->count)
		return NULL;
	return error_hint(
		error_new(
			"%s has a seccomp filter, which might kill it for the runtime's system calls",
			target->name),
		"root can read the filter, and attaches if it allows them; or run it without its sandbox");
}

struct error *seccomp_check(const struct target *target, unsigned use)
{
	struct filters filters = {};
	struct error *err = read_filters(target, &filters);

	for (size_t i = 0; i < ARRAY_SIZE(system_calls) && !err; i++) {
		const struct system_call *call = &system_calls[i];

		for (size_t k = 0; k < filters.count && !err; k++) {
			if ((!call->use || (call->use & use)) && !allows(&filters.items[k], call))
				err = error_hint(
					error_new(
						"the seccomp filter of %s may refuse %s(), which the runtime calls",
						target->name, call->name),
					"allow that call, or run it without its sandbox");
		}
	}
	array_free(&filters);
	return err;
}
