// The calls of fibers that are not running. A walk keeps them here from their EVENT_PAUSE to their
// EVENT_CONTINUE, which may be in another stream.
#pragma once

#include "base/map.h"
#include "trace/event.h"

// A call on a fiber that was suspended and never continued.
struct stranded_call {
	struct call call;
	uint64_t end;
	uint32_t stream;
	bool recursive; // its function is also further out on the fiber
};

// A zeroed one is empty.
struct suspended_calls {
	struct map fibers;
	ARRAY(struct stranded_call) stranded;
};

void suspended_calls_deinit(struct suspended_calls *suspended);

// A fiber's calls come innermost first, and all at one time.
void suspended_calls_add(struct suspended_calls *suspended, uint64_t fiber_id, uint32_t stream,
			 const struct call *call, uint64_t time);

// `call` is the top of a stack, just opened by an EVENT_CONTINUE. It becomes the call that was
// suspended, with its start moved on by the wait; or an EVENT_INHERIT, if that is not known.
void suspended_calls_continue(struct suspended_calls *suspended, uint64_t fiber_id,
			      struct call *call);

// Gives up on every fiber, and gives their calls one by one. False after the last.
bool suspended_calls_next_stranded(struct suspended_calls *suspended, struct stranded_call *ret);
