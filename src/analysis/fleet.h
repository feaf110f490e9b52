// Several traces as one, merged by name.
//
// The first trace leads: its catalog gains the functions and programs that only the others have.
// The others are its members, each with a selection of its own. The profile and the call tree of
// a leader include its members', so a view that reads only those need not know of fleets.
#pragma once

#include "analysis/selection.h"

struct fleet_member {
	struct selection selection;
	uint32_t *functions; // by its function: the leader's
	// By its stream: the leader's first stream that runs a program of that name.
	uint32_t *programs;
};

struct fleet {
	ARRAY_FIELDS(struct fleet_member);
	uint32_t *programs; // the same, for the leader's own streams
};

// Opens options->more_traces. Call fleet_free() after an error too.
struct error *fleet_gather(struct trace *leader, const struct selection_options *options,
			   struct fleet **ret);
void fleet_free(struct fleet *fleet);

// The fleet may be NULL.
#define fleet_for_each(member, members)                                     \
	for (const struct fleet *fleet_ = (members); fleet_; fleet_ = NULL) \
		array_for_each(member, fleet_)

// Appends the path. For a directory of traces, appends those instead and returns true. It leaves
// out the earlier traces that record keeps as NAME.old, and snapshots, which overlap.
bool fleet_list_traces(const char *path, struct strings *paths);

// The same for several paths, with each trace once.
void fleet_find_traces(const char *const *given, size_t count, struct strings *paths);
