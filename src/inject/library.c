#include "inject/library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "symbols/lookup.h"

#define SEARCH_TIME (5 * NS_PER_SECOND)

enum { ROOM_BYTES = 1 << 20, LARGEST_LIBRARY = 256 << 20 };

// Neither an allocator nor the loader sleeps in these.
static const long idle_calls[] = {
	SYS_read,
	SYS_readv,
	SYS_write,
	SYS_writev,
	SYS_ppoll,
	SYS_pselect6,
	SYS_epoll_pwait,
	SYS_clock_nanosleep,
	SYS_accept,
	SYS_accept4,
	SYS_connect,
	SYS_recvfrom,
	SYS_recvmsg,
	SYS_sendto,
	SYS_sendmsg,
	SYS_wait4,
	SYS_waitid,
	SYS_flock,
	SYS_nanosleep,
	SYS_rt_sigsuspend,
	SYS_rt_sigtimedwait,
	SYS_restart_syscall,
	SYS_io_uring_enter,
#ifdef SYS_poll
	SYS_poll,
	SYS_select,
	SYS_epoll_wait,
	SYS_pause,
#endif
#ifdef SYS_epoll_pwait2
	SYS_epoll_pwait2,
#endif
};

// libc waits for its own locks with FUTEX_WAIT, and for the program's conditions, semaphores and
// threads with FUTEX_WAIT_BITSET.
static bool is_idle(const struct registers *registers)
{
	long number = registers_system_call(registers);
	bool is_listed = number == SYS_futex &&
			 (registers_argument(registers, 1) & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;

	for (size_t i = 0; i < ARRAY_SIZE(idle_calls); i++)
		is_listed |= number == idle_calls[i];
	return is_listed && will_restart(registers);
}

// A signal's handler may have interrupted anything.
static bool runs_safe_code(const struct held_thread *thread, const struct target_file *safe)
{
	struct paused_thread place = registers_describe(&thread->registers);

	return safe && place.pc >= safe->start && place.pc < safe->end &&
	       !is_just_inside_handler(thread->tid, place.sp);
}

static struct target_file *find_exporter(struct target *target, const char *name)
{
	array_for_each(file, &target->files) {
		const char *base = path_name(file->path);

		if (!text_starts_with(base, "libc.") && !text_starts_with(base, "libc-") &&
		    !text_starts_with(base, "libdl") && !text_starts_with(base, "ld-"))
			continue;
		error_free(target_open_file(target, file));
		if (file->elf && elf_file_lookup_export(file->elf, name).address)
			return file;
	}
	return NULL;
}

static uint64_t libc_address(struct target *target, const char *name)
{
	const struct target_file *file = find_exporter(target, name);

	return file ? file->bias + elf_file_lookup_export(file->elf, name).address : 0;
}

static struct error *call_libc(struct caller *caller, const char *name, const uint64_t *arguments,
			       uint64_t *result)
{
	uint64_t function = libc_address(caller->target, name);

	if (!function)
		return error_hint(
			error_new("%s has no %s()", caller->target->name, name),
			"it is static, or its libc was replaced and only root can read it");
	return pause_call(&caller->pause, caller->instruction, function, arguments,
			  caller->room + ROOM_BYTES, result);
}

static struct error *ask_kernel(struct caller *caller, long number, const uint64_t *arguments,
				long *result)
{
	return pause_system_call(&caller->pause, caller->instruction, number, arguments, result);
}

// Keeps a safe thread, or ends the pause.
static void choose_thread(struct caller *caller, const struct target_file *safe, uint64_t loader)
{
	struct pause *pause = &caller->pause;
	struct r_debug debug = {};

	if (loader)
		target_read(caller->target, loader, &debug, sizeof(debug));
	for (size_t i = 0; debug.r_state == RT_CONSISTENT && i < pause->threads.count; i++) {
		const struct held_thread *thread = &pause->threads.items[i];

		if (is_idle(&thread->registers) || runs_safe_code(thread, safe)) {
			pause_keep_only(pause, i);
			return;
		}
	}
	pause_end(pause);
}

struct error *caller_begin(struct caller *caller, struct target *target,
			   const struct target_file *safe)
{
	uint64_t deadline = clock_now(CLOCK_MONOTONIC) + SEARCH_TIME;
	uint64_t loader = libc_address(target, "_r_debug");
	long room;

	*caller = (struct caller){ target };
	if (elf_file_lookup_export(safe->elf, "malloc").address)
		safe = NULL;
	TRY(find_system_call(target, &caller->instruction));
	for (unsigned tries = 0; !caller->pause.pid; tries++) {
		if (clock_now(CLOCK_MONOTONIC) > deadline)
			return error_hint(
				error_new("%s has no thread that can safely load a library",
					  target->name),
				"all are busy in native code; try again later");
		usleep(MIN(tries * 500, 20000));
		TRY(pause_begin(&caller->pause, target->pid));
		if (target_has_changed(target))
			return error_new("%s has just begun to run another program", target->name);
		choose_thread(caller, safe, loader);
	}
	TRY(ask_kernel(caller, SYS_mmap,
		       ARGUMENTS(0, ROOM_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				 -1),
		       &room));
	if (room < 0)
		return error_new("%s has no memory to spare: %s", target->name,
				 strerror((int)-room));
	caller->room = room;
	TRY(call_libc(caller, "__errno_location", ARGUMENTS(0), &caller->errno_address));
	target_read(target, caller->errno_address, &caller->saved_errno, sizeof(int));
	return NULL;
}

void caller_end(struct caller *caller)
{
	long result;

	if (caller->errno_address)
		memory_write(caller->target->pid, caller->errno_address, &caller->saved_errno,
			     sizeof(int));
	if (caller->room)
		error_free(ask_kernel(caller, SYS_munmap, ARGUMENTS(caller->room, ROOM_BYTES),
				      &result));
	pause_end(&caller->pause);
}

// Its address in the process, until the next one.
static uint64_t put_text(const struct caller *caller, const char *text)
{
	memory_write(caller->target->pid, caller->room, text, strlen(text) + 1);
	return caller->room;
}

static struct error *open_library(struct caller *caller, const char *name, int flags,
				  uint64_t *handle)
{
	return call_libc(caller, "dlopen", ARGUMENTS(put_text(caller, name), RTLD_NOW | flags),
			 handle);
}

static bool sees_same_file(pid_t pid, const char *path)
{
	_cleanup_free_ char *there = xasprintf("/proc/%d/root%s", pid, path);
	struct stat ours, theirs;

	return stat(path, &ours) == 0 && stat(there, &theirs) == 0 &&
	       ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

// The loader takes a name that it has seen for the same file, so ours is spelled as no other is.
static struct error *open_copy(struct caller *caller, const char *path, uint64_t *handle)
{
	_cleanup_buffer_ struct buffer bytes = {};
	long fd, result;

	if (!read_file(path, LARGEST_LIBRARY, &bytes))
		return error_errno("cannot read %s", path);
	TRY(ask_kernel(caller, SYS_memfd_create,
		       ARGUMENTS(put_text(caller, path_name(path)), MFD_CLOEXEC), &fd));
	if (fd < 0)
		return error_new("%s cannot take a copy of %s: %s", caller->target->name, path,
				 strerror((int)-fd));

	_cleanup_free_ char *outside = xasprintf("/proc/%d/fd/%ld", caller->target->pid, fd);
	_cleanup_free_ char *inside = xasprintf("/proc/./self/fd/./%ld", fd);
	int copy = open(outside, O_WRONLY | O_CLOEXEC);
	struct error *err =
		copy >= 0 && write_all(copy, bytes.items, bytes.count) ?
			NULL :
			error_errno("cannot copy %s into %s", path, caller->target->name);

	close_pointer(&copy);
	err = err ?: open_library(caller, inside, 0, handle);
	return error_first(err, ask_kernel(caller, SYS_close, ARGUMENTS(fd), &result));
}

static struct error *explain_failure(struct caller *caller, const char *path)
{
	char text[512] = {};
	uint64_t address = 0;

	TRY(call_libc(caller, "dlerror", ARGUMENTS(0), &address));
	for (size_t i = 0; i + 1 < sizeof(text); i++) {
		if (!target_read(caller->target, address + i, &text[i], 1) || !text[i])
			break;
	}
	return error_hint(
		error_new("%s cannot load %s: %s", caller->target->name, path_name(path), text),
		"it needs /proc, and a glibc no older than the one that callsight was built with");
}

struct error *caller_load(struct caller *caller, const char *path, uint64_t *handle)
{
	TRY(open_library(caller, path_name(path), RTLD_NOLOAD, handle));
	if (!*handle && sees_same_file(caller->target->pid, path))
		TRY(open_library(caller, path, 0, handle));
	if (!*handle)
		TRY(open_copy(caller, path, handle));
	return *handle ? NULL : explain_failure(caller, path);
}

struct error *caller_call(struct caller *caller, uint64_t handle, const char *name,
			  uint64_t argument, uint64_t *result)
{
	uint64_t function = 0;

	TRY(call_libc(caller, "dlsym", ARGUMENTS(handle, put_text(caller, name)), &function));
	if (!function)
		return error_hint(error_new("%s holds another build of our library",
					    caller->target->name),
				  "attach with that build, or restart the process");
	return pause_call(&caller->pause, caller->instruction, function, ARGUMENTS(argument),
			  caller->room + ROOM_BYTES, result);
}
