// The notes of calls that the sieve has not yet decided on. A note borrows its bytes, so those
// that wait are copied.
#pragma once

#include "base/bytes.h"
#include "trace/event.h"

// A zeroed one is empty.
struct held_notes {
	ARRAY(struct held_note) notes; // outermost call first
	size_t released; // how many of them have been given out
	struct buffer bytes;
	ARRAY(void *) lent; // the memory of those given out
};

void held_notes_deinit(struct held_notes *held);

// The note belongs to the call at `depth`, which is the innermost one.
void held_notes_add(struct held_notes *held, size_t depth, const struct event *note);

// Forgets the notes of the innermost call.
void held_notes_drop(struct held_notes *held, size_t depth);

// For each call in turn, outermost first: appends its values, `opening`, and its points.
void held_notes_release(struct held_notes *held, size_t depth, const struct event *opening,
			struct events *out);

// Frees the memory of the notes that were released.
void held_notes_take_back(struct held_notes *held);
