#include "record/procfs.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/file.h"

// From the kernel's PF_EXITING and PF_SIGNALED.
enum { EXITING = 0x4, SIGNALED = 0x400 };

struct process_status {
	char state;
	unsigned long flags, threads, pending_signals;
};

// The fields are those of proc(5). If they cannot be read, the process counts as running.
static struct process_status read_status(pid_t pid)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/stat", pid);
	_cleanup_buffer_ struct buffer text = {};
	struct process_status status = { .state = 'R' };
	char *rest = read_file(path, 4096, &text) ? strrchr((char *)text.items, ')') : NULL;

	for (int number = 2; rest; number++) {
		const char *field = strsep(&rest, " ");

		if (number == 3)
			status.state = *field;
		else if (number == 9)
			status.flags = strtoul(field, NULL, 10);
		else if (number == 20)
			status.threads = strtoul(field, NULL, 10);
		else if (number == 31)
			status.pending_signals = strtoul(field, NULL, 10);
	}
	return status;
}

static bool exists(pid_t pid, pid_t tid)
{
	return pid > 0 && tid > 0 && (tgkill(pid, tid, 0) == 0 || errno != ESRCH);
}

bool thread_is_alive(pid_t pid, pid_t tid)
{
	// Only the first thread of a process lingers as a zombie.
	return exists(pid, tid) && (pid != tid || !strchr("ZX", read_status(pid).state));
}

bool process_has_ended(pid_t pid)
{
	return !exists(pid, pid) || (!thread_is_alive(pid, pid) && read_status(pid).threads <= 1);
}

bool process_is_dying(pid_t pid)
{
	struct process_status status = read_status(pid);

	return (status.flags & SIGNALED) || (status.pending_signals & 1UL << (SIGKILL - 1)) ||
	       ((status.flags & EXITING) && status.threads <= 1);
}

char *thread_name(pid_t pid, pid_t tid)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/task/%d/comm", pid, tid);
	_cleanup_buffer_ struct buffer text = {};

	if (!read_file(path, 64, &text))
		return NULL;
	return xstrndup((char *)text.items, strcspn((char *)text.items, "\n"));
}

char *mapped_file(pid_t pid, uint64_t address)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/maps", pid);
	_cleanup_buffer_ struct buffer maps = {};

	if (!read_file(path, 64 << 20, &maps))
		return NULL;
	for (char *rest = (char *)maps.items, *line, *end; (line = strsep(&rest, "\n")) && *line;) {
		uint64_t low = strtoull(line, &end, 16), high = strtoull(end + 1, NULL, 16);

		if (address >= low && address < high)
			return strchr(line, '/') ? xstrdup(strchr(line, '/')) : NULL;
	}
	return NULL;
}

uint64_t own_pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}
