#include "base/process.h"

#include <dirent.h>
#include <sys/uio.h>

#include "base/file.h"

enum { LARGEST_FILE = 256 << 20 };

bool process_read_file(pid_t pid, const char *name, struct buffer *contents)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/%s", pid, name);

	return read_file(path, LARGEST_FILE, contents);
}

bool process_stat_file(pid_t pid, const char *name, struct stat *status)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/%s", pid, name);

	return stat(path, status) == 0;
}

bool process_file_mentions(pid_t pid, const char *name, const char *text)
{
	_cleanup_buffer_ struct buffer contents = {};

	return process_read_file(pid, name, &contents) &&
	       memmem(contents.items, contents.count, text, strlen(text));
}

char *process_status(pid_t pid, const char *key)
{
	_cleanup_free_ char *start = xasprintf("\n%s:\t", key);
	_cleanup_buffer_ struct buffer status = {};

	if (!process_read_file(pid, "status", &status))
		return NULL;

	const char *line = strstr((char *)status.items, start);

	if (!line)
		return NULL;
	line += strlen(start);
	return xstrndup(line, strcspn(line, "\n"));
}

long process_status_number(pid_t pid, const char *key)
{
	_cleanup_free_ char *line = process_status(pid, key);

	return line ? strtol(strrchr(line, '\t') ?: line, NULL, 10) : 0;
}

// The line has the real id, and then the effective one.
static unsigned long effective_id(pid_t pid, const char *key)
{
	_cleanup_free_ char *line = process_status(pid, key);

	return line ? strtoul(strchrnul(line, '\t'), NULL, 10) : 0;
}

uid_t process_user(pid_t pid)
{
	return (uid_t)effective_id(pid, "Uid");
}

gid_t process_group(pid_t pid)
{
	return (gid_t)effective_id(pid, "Gid");
}

// The fields are numbered as in proc(5). The second is the command, which may hold any character.
bool process_read_state(pid_t pid, struct process_state *state)
{
	_cleanup_buffer_ struct buffer text = {};
	char *rest = process_read_file(pid, "stat", &text) ? strrchr((char *)text.items, ')') :
							     NULL;

	*state = (struct process_state){};
	if (!rest)
		return false;
	for (int number = 2; rest; number++) {
		const char *field = strsep(&rest, " ");

		if (number == 3)
			state->is_zombie = *field == 'Z' || *field == 'X';
		else if (number == 9)
			state->flags = strtoul(field, NULL, 10);
		else if (number == 20)
			state->threads = strtoul(field, NULL, 10);
		else if (number == 22)
			state->start_ticks = strtoull(field, NULL, 10);
		else if (number == 31)
			state->pending_signals = strtoul(field, NULL, 10);
	}
	return true;
}

bool shares_namespace(pid_t pid, const char *name)
{
	_cleanup_free_ char *own = xasprintf("/proc/self/ns/%s", name);
	_cleanup_free_ char *other = xasprintf("ns/%s", name);
	struct stat ours, theirs;

	return stat(own, &ours) == 0 && process_stat_file(pid, other, &theirs) &&
	       ours.st_ino == theirs.st_ino;
}

void list_threads(pid_t pid, struct thread_ids *ids)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/task", pid);
	DIR *directory = opendir(path);

	ids->count = 0;
	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		if (entry->d_name[0] != '.')
			array_push(ids, (pid_t)strtol(entry->d_name, NULL, 10));
	}
	if (directory)
		closedir(directory);
}

bool memory_read(pid_t pid, uint64_t address, void *bytes, size_t size)
{
	struct iovec ours = { bytes, size }, theirs = { (void *)(uintptr_t)address, size };

	return process_vm_readv(pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

bool memory_write(pid_t pid, uint64_t address, const void *bytes, size_t size)
{
	struct iovec ours = { (void *)bytes, size }, theirs = { (void *)(uintptr_t)address, size };

	return process_vm_writev(pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}
