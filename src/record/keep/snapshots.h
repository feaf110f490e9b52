// Saves the ring of a flight recorder: into the trace's directory at the end, and into numbered
// directories inside it when a user or a trigger asks, or a child crashes.
#pragma once

#include "record/record.h"
#include "trace/home.h"

struct snapshots;

// Borrows all three.
struct snapshots *snapshots_create(struct trace_writer *writer, const struct home *home,
				   const struct record_options *options);
// False if the last one could not be written.
bool snapshots_free(struct snapshots *snapshots);

struct trace_observer snapshots_observer(struct snapshots *snapshots, struct event_source source);
