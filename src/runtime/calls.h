// Entries and returns that the fast paths of hooks.S pass on.
#pragma once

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
};

// What a call's frame would hold, if `caller` is the innermost one. False if it needs no frame.
bool entry_describe(const struct entry *entry, const struct frame *caller, struct frame *contents);

// With the thread acquired: brings its stack up to date for the entry, and fires its triggers
// after opening a frame with `flags` added. NULL if the call gets no frame.
void entry_settle(struct thread *thread, const struct entry *entry);
struct frame *entry_open(struct thread *thread, const struct entry *entry, uint16_t flags);

// Makes the function return through `frame`. False after a tail call, when it already would.
bool entry_hook_return(const struct entry *entry, struct frame *frame);

// The whole of an entry. True as for entry_hook_return().
bool entry_record(const struct entry *entry);

// Ends `frame` if it is innermost and that is simple. Otherwise acquire the thread.
// Here and below, `registers` are those at its return, or NULL if that was not seen.
bool call_end_quickly(struct thread *thread, struct frame *frame,
		      const struct registers *registers);

// With the thread acquired: ends a hooked frame and the frames that jumped to it.
void call_end(struct thread *thread, struct frame *frame, const struct registers *registers);
// The part of that which comes before a frame's own event.
void call_log_end(struct thread *thread, const struct frame *frame,
		  const struct registers *registers);
