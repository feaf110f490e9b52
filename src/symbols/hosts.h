// Language runtimes that read the native stack themselves, and so limit how a module may be hooked.
#pragma once

#include "symbols/elf_file.h"

enum host_need {
	// Its own code, which has no unwind information, is left alone.
	HOST_OWN_CODE = 1 << 0,
	HOST_ALL_CODE = 1 << 1, // there is no telling its own code from the rest

	// These hold for every module of the process.
	// It looks up the return address of a function that its generated code has called.
	HOST_CALLERS = 1 << 2,
	// Its collector searches the stack for pointers, and would miss one that a hook has moved
	// out of the frame register.
	HOST_FRAME_REGISTER = 1 << 3,
};

struct host {
	const char *name;
	unsigned needs;
	const char *own_prefix; // of the names of its own code, or NULL
};

// The runtime that the module holds or uses, or NULL.
const struct host *host_of(const struct elf_file *file);

// These need the module's functions read.
bool host_owns(const struct host *host, const struct symbol *function, bool has_unwind_info);
// Where the code lies that the runtime generated when it was built.
void host_find_own_code(const struct host *host, const struct elf_file *file, uint64_t *start,
			uint64_t *end);
