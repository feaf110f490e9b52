#include "probe/target.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "base/mappings.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "symbols/lookup.h"
#include "symbols/sites.h"

#define FIRST_PID_NAMESPACE 0xeffffffcU // the kernel's PROC_PID_INIT_INO
#define DELETED " (deleted)"

enum { LONGEST_STACK = 1 << 30, MOST_LOADED_FILES = 10000 };

struct error *target_check_pid(pid_t pid)
{
	if (kill(pid, 0) < 0 && errno == ESRCH)
		return error_hint(error_new("there is no process %d", pid),
				  "`pgrep -a NAME` lists the pids of a program");
	return NULL;
}

static struct error *refusal(pid_t pid)
{
	struct error *err = error_errno("cannot look into process %d", pid);

	return error_hint(err, "run this as root, with sudo");
}

static void add_mapping(struct target *target, const struct mapping *mapping)
{
	struct target_file file = { .start = mapping->start,
				    .end = mapping->end,
				    .offset = mapping->offset,
				    .inode = mapping->inode,
				    .fd = -1 };
	const char *path = mapping->path;
	size_t length = strlen(path);

	if (text_equal(path, "[stack]"))
		target->stack_high = file.end;
	if (!mapping->is_code || path[0] != '/' || !file.inode)
		return;
	if (length > strlen(DELETED) && text_equal(path + length - strlen(DELETED), DELETED))
		length -= strlen(DELETED);
	array_for_each(known, &target->files) {
		if (known->inode == file.inode && !strncmp(known->path, path, length))
			return;
	}
	file.path = xstrndup(path, length);
	array_push(&target->files, file);
}

// mmap() hands out addresses downwards.
static int compare_files(const void *left, const void *right)
{
	const struct target_file *a = left, *b = right;

	return b->is_program - a->is_program ?: compare_values(b->start, a->start);
}

static struct error *read_mappings(struct target *target)
{
	_cleanup_mappings_ struct mappings mappings = {};
	struct stat program = {};
	struct rlimit stack = { .rlim_cur = 8 << 20 };

	if (!mappings_read(&mappings, target->pid))
		return refusal(target->pid);
	array_for_each(mapping, &mappings)
		add_mapping(target, mapping);
	process_stat_file(target->pid, "exe", &program);
	array_for_each(file, &target->files)
		file->is_program = file->inode == program.st_ino;
	array_sort(&target->files, compare_files);
	prlimit(target->pid, RLIMIT_STACK, NULL, &stack);
	target->stack_low =
		subtract_or_zero(target->stack_high, MIN(stack.rlim_cur, LONGEST_STACK));
	return NULL;
}

// A BPF program can learn a thread's ids in the first namespace, or in the thread's own.
static struct error *read_identity(struct target *target)
{
	struct stat ours, theirs;

	target->inner_pid = target->pid;
	if (stat("/proc/self/ns/pid", &ours) < 0 || ours.st_ino == FIRST_PID_NAMESPACE)
		return NULL;
	if (!process_stat_file(target->pid, "ns/pid", &theirs))
		return refusal(target->pid);
	target->inner_pid = process_status_number(target->pid, "NSpid");
	target->namespace_inode = theirs.st_ino;
	// As the kernel packs it, which is not how stat() does.
	target->namespace_device = (uint64_t)major(theirs.st_dev) << 20 | minor(theirs.st_dev);
	return NULL;
}

struct error *target_init(struct target *target, pid_t pid)
{
	_cleanup_buffer_ struct buffer command = {};

	*target = (struct target){ .pid = pid, .pidfd = -1 };
	TRY(target_check_pid(pid));
	if (!process_read_file(pid, "comm", &command))
		return refusal(pid);

	long process = process_status_number(pid, "Tgid");

	if (!process)
		return refusal(pid);
	if (process != pid)
		return error_hint(error_new("%d is a thread of process %ld", pid, process),
				  "give %ld, which covers all of its threads", process);
	snprintf(target->command, sizeof(target->command), "%.*s", (int)command.count - 1,
		 (const char *)command.items);
	target->name = xasprintf("process %d (%s)", pid, target->command);
	target->parent = (pid_t)process_status_number(pid, "PPid");
	target->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	TRY(target_check_alive(target));
	TRY(read_identity(target));
	return read_mappings(target);
}

void target_deinit(struct target *target)
{
	array_for_each(file, &target->files) {
		target_forget_symbols(file);
		close_pointer(&file->fd);
		free(file->path);
	}
	array_free(&target->files);
	if (target->pid)
		close_pointer(&target->pidfd);
	free(target->name);
	*target = (struct target){};
}

// map_files takes CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE. The other ways reach fewer files.
static int open_mapped_file(pid_t pid, const struct target_file *file)
{
	_cleanup_strings_ struct strings paths = {};

	array_push(&paths, xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, file->start,
				     file->end));
	array_push(&paths, file->is_program ? xasprintf("/proc/%d/exe", pid) :
					      xasprintf("/proc/%d/root%s", pid, file->path));
	array_for_each(path, &paths) {
		int fd = open_regular_file(AT_FDCWD, *path);
		struct stat status;

		if (fd >= 0 && (path == paths.items ||
				(fstat(fd, &status) == 0 && status.st_ino == file->inode)))
			return fd;
		if (fd >= 0)
			errno = ENOENT;
		close_pointer(&fd);
	}
	return -1;
}

struct error *target_open_file(const struct target *target, struct target_file *file)
{
	if (file->elf)
		return NULL;
	if (file->fd < 0)
		file->fd = target->pid ? open_mapped_file(target->pid, file) :
					 open_regular_file(AT_FDCWD, file->path);
	if (file->fd < 0) {
		int failure = errno;

		if (target->pid)
			TRY(target_check_alive(target));
		errno = failure;
		return error_hint(error_errno("cannot open %s of %s", file->path, target->name),
				  "a file that was deleted or replaced opens only for root");
	}

	_cleanup_free_ char *path = descriptor_path(file->fd);
	struct error *err = elf_file_open(path, &file->elf);

	if (err)
		return error_wrap(err, "%s", file->path);
	file->bias = file->start - elf_file_code_page(file->elf, file->offset);
	return NULL;
}

bool target_has_hooks(struct target *target)
{
	array_for_each(file, &target->files) {
		error_free(target_open_file(target, file));
		if (file->elf && has_hooks(file->elf))
			return true;
	}
	return false;
}

void target_forget_symbols(struct target_file *file)
{
	if (file->elf)
		elf_file_close(take_ptr(file->elf));
}

// The address of the loader's list of files, or 0.
static uint64_t find_link_map(const struct target *target, const struct target_file *program)
{
	struct r_debug debug;
	ElfW(Dyn) entry;

	for (uint64_t at = program->bias + program->elf->dynamic;
	     program->elf->dynamic && target_read(target, at, &entry, sizeof(entry)) && entry.d_tag;
	     at += sizeof(entry)) {
		if (entry.d_tag == DT_DEBUG &&
		    target_read(target, entry.d_un.d_ptr, &debug, sizeof(debug)))
			return (uintptr_t)debug.r_map;
	}
	return 0;
}

// A library's code is the first that is mapped above its load address.
static struct target_file *file_loaded_at(struct target *target, size_t first, uint64_t address)
{
	struct target_file *best = NULL;

	array_for_each(file, &target->files) {
		if (file->start >= address && (!best || file->start < best->start))
			best = file;
	}
	return best && best >= target->files.items + first ? best : NULL;
}

void target_sort_as_loaded(struct target *target)
{
	struct target_file *program = target->files.items;
	struct link_map loaded;
	size_t sorted = 1;

	if (!target->files.count || !program->is_program || !program->elf)
		return;

	uint64_t at = find_link_map(target, program);

	for (size_t i = 0;
	     i < MOST_LOADED_FILES && target_read(target, at, &loaded, sizeof(loaded));
	     i++, at = (uintptr_t)loaded.l_next) {
		struct target_file *file = file_loaded_at(target, sorted, loaded.l_addr);

		// The vDSO is in the list too, but is no file.
		if (file && (uintptr_t)loaded.l_ld > file->start) {
			struct target_file other = target->files.items[sorted];

			target->files.items[sorted++] = *file;
			if (file != &target->files.items[sorted - 1])
				*file = other;
		}
	}
}

bool target_read(const struct target *target, uint64_t address, void *bytes, size_t size)
{
	return target->pid && address && memory_read(target->pid, address, bytes, size);
}

bool target_write(const struct target *target, uint64_t address, uint64_t word)
{
	return memory_write(target->pid, address, &word, sizeof(word));
}

bool target_read_variable(const struct target *target, const struct target_file *file,
			  const char *name, void *bytes, size_t size)
{
	uint64_t address = elf_file_lookup_export(file->elf, name).address;

	return address && target_read(target, file->bias + address, bytes, size);
}

uint64_t target_age(const struct target *target)
{
	struct process_state state;

	if (!process_read_state(target->pid, &state))
		return UINT64_MAX;
	return subtract_or_zero(clock_now(CLOCK_BOOTTIME),
				state.start_ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK)));
}

bool target_has_ended(const struct target *target)
{
	struct pollfd ended = { target->pidfd, POLLIN };

	if (target->pidfd < 0)
		return kill(target->pid, 0) < 0 && errno == ESRCH;
	return poll(&ended, 1, 0) > 0;
}

bool target_has_changed(const struct target *target)
{
	struct stat program;

	return target->files.count && target->files.items->is_program &&
	       process_stat_file(target->pid, "exe", &program) &&
	       program.st_ino != target->files.items->inode;
}

struct error *target_check_alive(const struct target *target)
{
	if (!target_has_ended(target))
		return NULL;
	return error_hint(error_new("%s has ended", target->name),
			  "start it again, and give the new pid");
}
