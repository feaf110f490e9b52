#include "record/procfs.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/mappings.h"
#include "base/process.h"

// From the kernel's PF_EXITING and PF_SIGNALED.
enum { EXITING = 0x4, SIGNALED = 0x400 };

// If it cannot be read, the process counts as running.
static struct process_state state_of(pid_t pid)
{
	struct process_state state;

	process_read_state(pid, &state);
	return state;
}

static bool exists(pid_t pid, pid_t tid)
{
	return pid > 0 && tid > 0 && (tgkill(pid, tid, 0) == 0 || errno != ESRCH);
}

bool thread_is_alive(pid_t pid, pid_t tid)
{
	// Only the first thread of a process lingers as a zombie.
	return exists(pid, tid) && (pid != tid || !state_of(pid).is_zombie);
}

bool process_has_ended(pid_t pid)
{
	return !exists(pid, pid) || (!thread_is_alive(pid, pid) && state_of(pid).threads <= 1);
}

bool process_is_dying(pid_t pid)
{
	struct process_state state = state_of(pid);

	return (state.flags & SIGNALED) || (state.pending_signals & 1UL << (SIGKILL - 1)) ||
	       ((state.flags & EXITING) && state.threads <= 1);
}

char *thread_name(pid_t pid, pid_t tid)
{
	_cleanup_free_ char *path = xasprintf("task/%d/comm", tid);
	_cleanup_buffer_ struct buffer text = {};

	if (!process_read_file(pid, path, &text))
		return NULL;
	return xstrndup((char *)text.items, strcspn((char *)text.items, "\n"));
}

char *mapped_file(pid_t pid, uint64_t address)
{
	_cleanup_mappings_ struct mappings mappings = {};

	mappings_read(&mappings, pid);

	const struct mapping *mapping = mappings_find(&mappings, address);

	return mapping && *mapping->path == '/' ? xstrdup(mapping->path) : NULL;
}

uint64_t own_pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}
