// What summarizer.c, which follows streams, shares with summarizer_calls.c, which counts calls.
#pragma once

#include "analysis/summarizer.h"

// Path 0 is no real one, so it takes the numbers of the calls that have no place in the tree.
enum { NO_PATH = 0 };
enum { MOST_FIBERS = 64 << 10 };
// The kind of a frame that was an entry, and needs the fields that a plain one leaves unset.
enum { KIND_HOST = EVENT_LOST };

// An open call. The bottom frame of a stack is the root's.
struct frame {
	uint64_t start, children;
	uint32_t path, row, group;
	uint32_t kind;
	// How many calls were open around it: of its function, and of any with its short name.
	uint32_t recursions, namesakes;
	bool was_counted; // before its fiber was suspended
	uint64_t away; // while fibers ran inside it, which the tree shows under the root
	uint64_t earlier_total, earlier_self; // before its fiber was suspended
};

struct frames {
	ARRAY_FIELDS(struct frame);
};

struct lane {
	struct frames stack; // empty while no stream has this id
	uint32_t thread;
	uint64_t time; // of its last event
	uint64_t fiber; // that it runs on
};

// The calls that were open when it was suspended, innermost first.
struct fiber {
	struct frames calls;
	uint64_t since;
};

// How many calls the current lane has open: of a row's function, and of the group that it leads.
struct open_counts {
	uint32_t own, group;
};

// Both are plus one, and 0 until the function is called.
struct function_place {
	uint32_t row, group;
};

struct summarizer {
	enum summary_scope scope;
	struct summary summary; // but for its paths
	struct paths paths;
	ARRAY(struct function_place) places; // by function
	ARRAY(struct open_counts) open; // by row
	ARRAY(uint32_t) schedule_rows;
	struct strings names;
	struct map groups, programs; // by name: a row plus one, and a root
	ARRAY(struct lane) lanes; // by stream
	uint32_t current; // the stream that `open` is about, plus one
	struct map fibers;
};

// Where a closing call's numbers go: into the summarizer's own, or a copy of them.
struct ledger {
	struct summary_function *rows;
	struct path *paths;
	struct profile_stream *thread;
};

static inline void suspended_fiber_free(struct fiber *fiber)
{
	array_free(&fiber->calls);
	free(fiber);
}

static inline struct ledger own_ledger(struct summarizer *summarizer, const struct lane *lane)
{
	return (struct ledger){ summarizer->summary.functions.items, summarizer->paths.items,
				&summarizer->summary.threads.items[lane->thread].numbers };
}

// In summarizer_calls.c. The lane is the current one.
void lane_take_events(struct summarizer *summarizer, const struct catalog *catalog,
		      struct lane *lane, const struct event *events, size_t count);

// For any kind of frame. `ending` is that of the event, or EVENT_LOST to take only the time so far.
void frame_close(struct frame *frame, uint64_t time, uint32_t ending, struct ledger ledger);
// Takes its calls to have ended when they were suspended.
void fiber_strand(struct fiber *fiber, struct ledger ledger);
