// The entries that the fast paths of hooks.S pass on.
#pragma once

#include "runtime/method_values.h"
#include "runtime/state.h"

// A function that is being entered.
struct entry {
	const struct hook *hook;
	struct linkage linkage;
	uintptr_t slot;
	const struct registers *registers;
	bool keeps_return; // its return address is left alone
	// With paired hooks there is no linkage and there are no registers, but these.
	struct origin origin;
	uintptr_t function, return_address;
	// A method has none of those either. `function` is its key.
	uint16_t method_flags;
	struct method_values values;
};

// The part of a frame that only the filters decide.
static inline void frame_describe(struct frame *contents, const struct hook *hook,
				  const struct frame *caller)
{
	contents->scope = caller->scope;
	contents->code = hook->code;
	contents->flags = FRAME_SILENT;
	contents->tail_calls = 0;
	if (!hook->code)
		return;

	enum scope_verdict verdict =
		scope_enter(&contents->scope, hook->action, process.settings.depth_limit);

	// The recorder's filter needs a hidden call too, if it has triggers.
	if (verdict == SCOPE_SHOWN ||
	    (verdict == SCOPE_HIDDEN && (hook->action.flags & ~ACTION_HIDE)))
		contents->flags = hook->capture.frame_flags;
}

// With the thread acquired: brings its stack up to date for the entry, and fires its triggers
// after opening a frame with `flags` added. NULL if the call gets no frame.
void entry_settle(struct thread *thread, const struct entry *entry);
struct frame *entry_open(struct thread *thread, const struct entry *entry, uint16_t flags);

// Makes the function return through `frame`. False after a tail call, when it already would.
bool entry_hook_return(const struct entry *entry, struct frame *frame);

// The whole of an entry. True as for entry_hook_return().
bool entry_record(const struct entry *entry);
