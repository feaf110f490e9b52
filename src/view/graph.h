// The call tree as text: of the whole program or of one function, inverted, or beside another's.
#pragma once

#include "analysis/selection.h"
#include "base/output.h"

struct graph_options {
	const char *function; // or NULL for the whole program
	const char *fields; // the value of -f, or NULL
	bool tasks; // the tree of processes and threads instead
	bool callers;
	bool nest_fibers;
};

// Finds a mistake in the options before any work is done for them.
struct error *graph_check(const struct graph_options *options);

// `other` is the trace to compare with, or NULL.
struct error *graph(struct selection *selection, struct selection *other,
		    const struct graph_options *options, struct output *out);
