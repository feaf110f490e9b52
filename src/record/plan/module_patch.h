// Which of one module's functions get a hook by -P, and telling the user of those that cannot.
#pragma once

#include "base/map.h"
#include "record/plan/injected_sites.h"
#include "record/plan/patching.h"
#include "symbols/detours.h"

struct module_patch {
	struct patching *patching;
	struct elf_file *file;
	const char *path;
	bool is_program;
	bool is_default; // for a -P that names no module
	const struct host *host;
	struct own_libc own_libc;
	// For each of file->functions, after module_patch_choose().
	uint8_t *wishes;
	struct finding *findings;
	struct detours detours; // after module_patch_finish()
};

// Every module has to be seen, since one may limit how the others are patched.
void module_patch_init(struct module_patch *patch, struct patching *patching, struct elf_file *file,
		       const char *path, bool is_program);
void module_patch_deinit(struct module_patch *patch);

// Whether any -P is meant for this module.
bool module_patch_is_wanted(const struct module_patch *patch);
// Whether -U takes away the hook that a compiler gave this function.
bool module_patch_removes(const struct module_patch *patch, const struct symbol *function);

// Needs the module's functions read. `hooked` has the addresses of those with a hook of their own.
// Before the next step, the caller may turn wishes into WISH_SPARE.
void module_patch_choose(struct module_patch *patch, const struct map *hooked);
void module_patch_finish(struct module_patch *patch);

// Fills in what the plan says of moved and generated code. `bytes` gets that code and its fixups.
void module_patch_describe(const struct module_patch *patch, struct plan *plan,
			   struct buffer *bytes);
