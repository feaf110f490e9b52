// Carrying out a module's plan. Needs the lock, and that no thread runs in the module: it is new,
// or all are paused.
#pragma once

#include "runtime/state.h"

struct patched_module {
	uint32_t id; // the recorder's, or 0
	uintptr_t bias;
	struct range range;
	struct range generated; // by a virtual machine, when the module was built
	uint8_t *area; // its hooks and stubs
	size_t area_size;
	bool binds_hooks; // its calls to the paired hooks are led to ours, whatever the loader finds
	// An injected runtime keeps these, to put the code back, and so does one with a budget.
	struct plan plan;
	struct plan_site *sites; // at run-time addresses
	uint32_t unhooked_count; // the pool's, when its sites last followed it
	bool is_pinned; // something that cannot be seen may lead to its area
};

// Where code cannot be written, calls still arrive by way of mcount, only more slowly.
void patch_module(struct mailbox *mailbox, struct patched_module *module);
void patch_forget(struct patched_module *module);

// The runtime has changed a site again, and it is still the runtime's to undo.
void patch_note_first_byte(struct patched_module *module, const struct plan_site *site,
			   uint8_t byte);

// In a pause: puts the original bytes back, but for those of unwinders if they are still needed.
// Returns whether the module's area is out of use, and has been freed.
bool patch_undo(struct patched_module *module, bool keep_unwinders);

// Makes a function jump to another. No thread may be in it.
bool patch_function(uint8_t *code, void (*replacement)(void));
// Gives such a function these FAR_JUMP_BYTES again.
void patch_restore_function(uint8_t *code, const uint8_t *original);
