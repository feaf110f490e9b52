// Hands the selected chunks to one worker for each core, in any order. A chunk knows the calls
// open at its start, and the time that their callees have taken, so what is counted when a call
// closes can be added up afterwards.
#pragma once

#include "analysis/selection.h"
#include "trace/chunk.h"

struct sweep_visit {
	struct chunk *chunk; // loaded, and to be decoded to its end
	uint64_t number; // in the index
	bool follows; // it goes on from this worker's last chunk, with the same calls open
	bool is_last; // of its stream
};

struct sweep {
	void *workers; // an array
	size_t worker_size, worker_count;
	void (*visit)(void *worker, const struct sweep_visit *visit);
};

// Filters, fibers and gaps need each stream followed in order, by a walk.
bool sweep_can_serve(const struct selection *selection);
// The same, for a worker that takes each call through scope_enter() itself. The callees' time in
// a chunk is of no use to it, as that includes the calls that are left out.
bool sweep_can_serve_in_scope(const struct selection *selection);

// One for each core, or fewer if each of them needs so many bytes.
size_t sweep_worker_count(const struct selection *selection, size_t bytes);

// False if a chunk turned out to be damaged. Then throw the results away, and walk.
bool sweep_run(const struct sweep *sweep, struct selection *selection);
