#include "inject/obstacles.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sys/file.h>

#include "abi/pool.h"
#include "base/file.h"
#include "base/mappings.h"
#include "base/text.h"

int yama_scope(void)
{
	_cleanup_buffer_ struct buffer text = {};

	return read_file("/proc/sys/kernel/yama/ptrace_scope", 64, &text) ? *text.items - '0' : 0;
}

static struct error *explain_refusal(pid_t pid)
{
	int scope = yama_scope();

	if (scope == 3)
		return error_hint(
			error_new("Yama forbids all attaching: kernel.yama.ptrace_scope is 3"),
			"that lasts until the next boot; start the program under `record`");
	if (process_user(pid) != geteuid())
		return error_hint(error_new("may not attach to process %d, which is user %u's", pid,
					    process_user(pid)),
				  "run this as that user, or as root with sudo");
	if (scope > 0)
		return error_hint(
			error_new(
				"Yama forbids attaching to process %d: kernel.yama.ptrace_scope is %d",
				pid, scope),
			"run this as root, with sudo; or root can allow it: sysctl kernel.yama.ptrace_scope=0");
	return error_hint(
		error_new(
			"may not attach to process %d: it has changed its user, has privileges that we lack, or a policy guards it",
			pid),
		"run this as root, with sudo; in a container, add CAP_SYS_PTRACE");
}

// Reading its memory takes the same permission as ptrace does, which is checked first.
struct error *check_permission(pid_t pid)
{
	char byte;

	TRY(target_check_pid(pid));
	if (pid == getpid())
		return error_new("process %d is this very command", pid);
	if (!memory_read(pid, 0, &byte, 1) && errno != EFAULT && errno != ESRCH)
		return explain_refusal(pid);
	return NULL;
}

// A container gives all of its processes one filter, which cannot be read from inside. But it is
// ours too, and so has let us do the same things.
static bool has_only_our_filters(pid_t tid)
{
	long filters = process_status_number(getpid(), "Seccomp_filters");

	return filters && process_status_number(tid, "Seccomp_filters") == filters &&
	       shares_namespace(tid, "mnt") && shares_namespace(tid, "pid");
}

static struct error *check_thread(const struct target *target, pid_t tid, bool *is_filtered)
{
	long tracer = process_status_number(tid, "TracerPid");
	long mode = process_status_number(tid, "Seccomp");

	if (tracer)
		return error_hint(
			error_new("%s already has a tracer, process %ld", target->name, tracer),
			"a process can have only one; detach that debugger or strace first");
	if (mode == SECCOMP_MODE_STRICT)
		return error_hint(
			error_new(
				"%s is in seccomp's strict mode, which would kill it for our calls",
				target->name),
			"run it without its sandbox");
	*is_filtered |= mode == SECCOMP_MODE_FILTER && !has_only_our_filters(tid);
	return NULL;
}

static struct error *check_threads(const struct target *target, unsigned use)
{
	struct thread_ids ids = {};
	struct error *err = NULL;
	bool is_filtered = false;

	list_threads(target->pid, &ids);
	for (size_t i = 0; i < ids.count && !err; i++)
		err = check_thread(target, ids.items[i], &is_filtered);
	array_free(&ids);
	return err ?: is_filtered ? seccomp_check(target, use) : NULL;
}

static bool may_be_pool(const struct mapping *mapping)
{
	return text_starts_with(mapping->path, "/SYSV") ||
	       text_starts_with(mapping->path, "/memfd:" POOL_FILE_NAME);
}

// The inode of a System V segment is its id.
bool process_has_pool(pid_t pid, int id)
{
	_cleanup_mappings_ struct mappings mappings = {};

	mappings_read(&mappings, pid);
	array_for_each(mapping, &mappings) {
		if (may_be_pool(mapping) && (int)(mapping->inode & INT32_MAX) == id)
			return true;
	}
	return false;
}

static bool is_open_pool(pid_t pid, const struct mapping *mapping)
{
	uint64_t magic;
	uint32_t recorder, closed;

	return may_be_pool(mapping) &&
	       memory_read(pid, mapping->start + offsetof(struct pool, settings.magic), &magic,
			   sizeof(magic)) &&
	       magic == POOL_MAGIC &&
	       memory_read(pid, mapping->start + offsetof(struct pool, recorder), &recorder,
			   sizeof(recorder)) &&
	       memory_read(pid, mapping->start + offsetof(struct pool, closed), &closed,
			   sizeof(closed)) &&
	       !closed && !(recorder & FUTEX_OWNER_DIED);
}

struct error *error_being_recorded(const char *name)
{
	return error_hint(error_new("%s is already being recorded", name),
			  "end that recording first");
}

// Only those who may trace a process can open its memory, so nobody else can keep them out.
struct error *reserve_process(const struct target *target, int *fd)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/mem", target->pid);

	*fd = open(path, O_RDONLY | O_CLOEXEC);
	if (*fd >= 0 && flock(*fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return error_being_recorded(target->name);
	return NULL;
}

static struct error *check_recorders(const struct target *target)
{
	_cleanup_mappings_ struct mappings mappings = {};

	mappings_read(&mappings, target->pid);
	array_for_each(mapping, &mappings) {
		if (is_open_pool(target->pid, mapping))
			return error_being_recorded(target->name);
	}
	return NULL;
}

// glibc's start-up file gives a program this note.
bool is_glibc_program(const struct elf_file *file)
{
	return elf_file_section(file, ".note.ABI-tag").bytes.at;
}

static struct error *check_program(struct target *target)
{
	if (!target->files.count || !target->files.items->is_program)
		return error_hint(error_new("%s has no program in its memory", target->name),
				  "it is a kernel thread, or its main thread has ended");
	TRY(target_open_file(target, target->files.items));

	const struct elf_file *program = target->files.items->elf;
	bool has_glibc = !program->has_interpreter && is_glibc_program(program);
	bool has_runtime = false;

	if (!program->is_native)
		return error_hint(error_new("%s is not an " CPU_TITLE " program", target->name),
				  "`calls -S` counts its system calls");
	array_for_each(file, &target->files) {
		const char *name = path_name(file->path);

		has_glibc |= program->has_interpreter &&
			     (text_equal(name, "libc.so.6") || text_starts_with(name, "libc-2.") ||
			      text_starts_with(name, "ld-linux"));
		has_runtime |= text_starts_with(name, "libcallsight");
	}
	if (has_runtime && process_file_mentions(target->pid, "environ", POOL_VARIABLE "="))
		return error_hint(error_new("%s was started by callsight, and has its hooks still",
					    target->name),
				  "start it by itself, and then attach");
	if (!has_glibc)
		return error_hint(
			error_new("%s does not use glibc, or was started by naming its loader",
				  target->name),
			"only a program that is linked with glibc can take the runtime");
	return NULL;
}

struct error *check_cpu(void)
{
	if (CAN_INJECT)
		return NULL;
	return error_hint(error_new("the runtime can enter a running process only on x86-64"),
			  "start the program with record; calls, flow and objnew work by pid");
}

struct error *check_process(struct target *target, unsigned use)
{
	TRY(check_cpu());
	TRY(check_recorders(target));
	TRY(check_threads(target, use));
	return check_program(target);
}
