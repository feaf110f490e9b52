// Questions to /proc about traced processes.
#pragma once

#include <sys/types.h>

#include "base/common.h"

// A zombie has ended.
bool thread_is_alive(pid_t pid, pid_t tid);
bool process_has_ended(pid_t pid);
// True from the moment that its threads are told to die, until it is reaped.
bool process_is_dying(pid_t pid);

// For the caller to free. NULL if the thread has gone.
char *thread_name(pid_t pid, pid_t tid);

// The path of the file mapped at `address`, or NULL.
char *mapped_file(pid_t pid, uint64_t address);

// 0 if it is not known.
uint64_t own_pid_namespace(void);
