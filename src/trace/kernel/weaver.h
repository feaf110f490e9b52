// Nests the kernel's records of one thread into that thread's own events.
//
//	weaver_add(&weaver, &record); // those up to the last of the events, at least
//	weaver_weave(&weaver, depth, &events, 0);
//	... // any filter
//	weaver_add_cpus(&weaver, &events);
//
// Whatever the records are, the result is in time order and well nested.
#pragma once

#include "trace/kernel/names.h"
#include "trace/kernel/records.h"

struct cpu_move {
	uint64_t time;
	uint32_t cpu;
};

// Zero it, and set `names` before the first weave.
struct weaver {
	struct kernel_names *names;
	// The thread's exits are estimates, so that any of them may lie inside a call of the kernel.
	bool has_estimates;
	// No more records come. The next weave takes all of them before its first event.
	bool is_ending;
	uint64_t time; // of the last event that was given out. Raise it for any that pass by

	struct kernel_records queue;
	size_t next; // in the queue
	size_t asleep_from; // in the queue, plus one: a KERNEL_OFF whose KERNEL_ON is yet to come
	size_t user_depth;
	ARRAY(uint32_t) open; // the kernel's depths of its open calls
	uint32_t cpu; // plus one
	ARRAY(struct cpu_move) moves;
	ARRAY(uint8_t *) notes;
	struct events spare;
};

void weaver_deinit(struct weaver *weaver);

// Takes over the record. Records come in time order.
void weaver_add(struct weaver *weaver, const struct kernel_record *record);

// Forgets all but the last `most` of the records that wait.
void weaver_trim(struct weaver *weaver, size_t most);

// Has the point that names its CPU given once more. Earlier notes end here too.
void weaver_repeat_cpu(struct weaver *weaver);

// For a thread whose later events go into another stream. Closes its open calls with `kind`.
void weaver_cut(struct weaver *weaver, uint32_t kind, struct events *events);

// Events up to this time need no weaving.
static inline uint64_t weaver_quiet_until(const struct weaver *weaver)
{
	if (weaver->open.count)
		return 0;
	return weaver->next < weaver->queue.count ? weaver->queue.items[weaver->next].time :
						    UINT64_MAX;
}

void weaver_weave_slowly(struct weaver *weaver, size_t depth, struct events *events,
			 uint64_t until);
void weaver_add_cpus_slowly(struct weaver *weaver, struct events *events);

// `events` are the thread's next ones, before which `depth` of its own calls are open. Puts among
// them the records that come before the last of them, or before `until`. An event that the two
// clocks place inside a call of the kernel is moved to its nearer end. Notes last until the next
// weave. For the end of a stream, set `is_ending` and give UINT64_MAX.
static inline void weaver_weave(struct weaver *weaver, size_t depth, struct events *events,
				uint64_t until)
{
	uint64_t last = events->count ? array_last(events)->time : weaver->time;

	if (unlikely(weaver_quiet_until(weaver) < MAX(last, until) ||
		     (events->count && events->items->time < weaver->time)))
		weaver_weave_slowly(weaver, depth, events, until);
	else
		weaver->time = last;
}

// Adds the points that say which CPU the thread is on. It is a step of its own so that no filter
// drops them.
static inline void weaver_add_cpus(struct weaver *weaver, struct events *events)
{
	if (unlikely(weaver->moves.count) && events->count)
		weaver_add_cpus_slowly(weaver, events);
}
