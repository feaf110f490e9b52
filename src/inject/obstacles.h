// What makes it forbidden or unsafe to put the runtime into a process. These leave it as it is.
#pragma once

#include "inject/seccomp.h"
#include "probe/target.h"

// kernel.yama.ptrace_scope, or 0 without Yama.
int yama_scope(void);
// To use ptrace on it.
struct error *check_permission(pid_t pid);

struct error *check_cpu(void);
// Opens the program's file. `use` is what the process will be made to do, as enum use has it.
struct error *check_process(struct target *target, unsigned use);

// Whether a static program was linked with glibc.
bool is_glibc_program(const struct elf_file *file);

// Whether it has the pool with this id mapped.
bool process_has_pool(pid_t pid, int id);

// Of two recorders that come at once, refuses one before either has changed anything. The process
// is the caller's until it closes *fd, which may be -1.
struct error *reserve_process(const struct target *target, int *fd);
struct error *error_being_recorded(const char *name);
