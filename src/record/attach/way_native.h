// Into native code: ptrace puts the runtime there, and that patches the code.
#pragma once

#include "record/attach/visit.h"

extern const struct way_in native_way;

// For a child that is about to run a static program, which nothing can be preloaded into. Starts
// a process that injects the runtime at `path` then. The program runs untraced if that fails.
void inject_after_exec(const char *path, int pool_id);
