// The returns that the fast path of hooks.S passes on, and the calls that exceptions end.
#pragma once

#include "runtime/state.h"

// Ends `frame` if it is innermost and that is simple. Otherwise acquire the thread.
// Here and below, `registers` are those at its return, or NULL if that was not seen.
bool call_end_quickly(struct thread *thread, struct frame *frame,
		      const struct registers *registers);

// With the thread acquired: ends a hooked frame and the frames that jumped to it.
void call_end(struct thread *thread, struct frame *frame, const struct registers *registers);
// The part of that which comes before a frame's own event.
void call_log_end(struct thread *thread, const struct frame *frame,
		  const struct registers *registers);
