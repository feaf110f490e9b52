// What /proc tells of a running process, and its memory. A thread's id will do for a pid.
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include "base/bytes.h"

// As read_file() and stat(), for /proc/PID/NAME.
bool process_read_file(pid_t pid, const char *name, struct buffer *contents);
bool process_stat_file(pid_t pid, const char *name, struct stat *status);
// Whether `text` is anywhere in such a file, which may hold zero bytes.
bool process_file_mentions(pid_t pid, const char *name, const char *text);

// What follows the key on a line of /proc/PID/status, or NULL. The caller frees it.
char *process_status(pid_t pid, const char *key);
// The last number there, or 0.
long process_status_number(pid_t pid, const char *key);
// The effective ones, as we would call them.
uid_t process_user(pid_t pid);
gid_t process_group(pid_t pid);

// From /proc/PID/stat.
struct process_state {
	bool is_zombie;
	unsigned long flags; // the kernel's PF_ bits
	unsigned long threads;
	unsigned long pending_signals;
	uint64_t start_ticks; // since the boot, in units of _SC_CLK_TCK
};

// False, with *state zeroed, if it cannot be read.
bool process_read_state(pid_t pid, struct process_state *state);

// `name` is as in /proc/PID/ns.
bool shares_namespace(pid_t pid, const char *name);

// The threads of a process, the main one first. None if it has ended.
struct thread_ids {
	ARRAY_FIELDS(pid_t);
};
void list_threads(pid_t pid, struct thread_ids *ids);

// All of the bytes, or false with errno set. These take the permission that ptrace does.
bool memory_read(pid_t pid, uint64_t address, void *bytes, size_t size);
bool memory_write(pid_t pid, uint64_t address, const void *bytes, size_t size);
