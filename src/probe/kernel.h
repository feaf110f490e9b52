// What the kernel lets this process do with BPF.
#pragma once

#include "base/error.h"

// Fails, with the remedy, if we lack the capabilities.
struct error *kernel_check_permission(void);

// Adds the likely cause and its remedy to an error from bpf(2), and returns it.
struct error *kernel_explain(struct error *err, int number);

// Whether one link can hold many uprobes for all threads of a process. Otherwise each is a perf
// event, which takes a tenth of a second to detach. CALLSIGHT_UPROBES=perf makes this false.
bool kernel_has_uprobe_multi(void);

// The attach type that a program must be loaded with for such a link.
#define ATTACH_UPROBE_MULTI 48

// `semaphores` has a 0 for a site that has none. Returns the link, or -1.
int kernel_link_uprobes(int program, pid_t pid, const char *path, const uint64_t *offsets,
			const uint64_t *semaphores, const uint64_t *cookies, size_t count);
