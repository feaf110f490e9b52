// Getting the runtime into a static program, which nothing can be preloaded into.
#pragma once

// For a child that is about to exec one. Starts a process that injects the runtime at `path` then.
// The program runs untraced if that fails.
void inject_after_exec(const char *path, int pool_id);
