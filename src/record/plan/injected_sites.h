// What a plan needs besides when the runtime is injected. That runtime cannot replace a function by
// exporting its name, and the loader does not tell unwinders of it.
#pragma once

#include "symbols/detours.h"

struct plan_sites {
	ARRAY_FIELDS(struct plan_site);
};

// Gives a quirk to those calls of the module's imports that need one then.
void add_injected_sites(struct elf_file *file, const struct detours *detours,
			struct plan_sites *sites);

// Functions in a static program's own libc. Each is 0 if there is none, or it has no name.
struct own_libc {
	uint64_t find_object, list_objects, clone;
	uint64_t profiler[2]; // gprof's start and end
};

struct own_libc own_libc_of(const struct elf_file *file);
// Whether its unwinder can be hooked. The linker takes in only the function that the unwinder uses.
bool own_libc_is_known(const struct own_libc *libc);
enum quirk own_libc_quirk(const struct own_libc *libc, uint64_t address);
bool own_libc_is_profiler(const struct own_libc *libc, uint64_t address);
// gprof's profiler would start a timer, and leave a gmon.out behind.
void own_libc_silence_profiler(const struct own_libc *libc, const struct elf_file *file,
			       struct plan_sites *sites);
