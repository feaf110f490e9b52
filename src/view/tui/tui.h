// The call graph, the report, the calls in order and the trace's details, on an interactive screen.
#pragma once

#include "analysis/selection.h"

struct tui_options {
	const char *fields; // the values of -f and -s, or NULL
	const char *sort;
	bool report; // it starts with the report, and `fields` are the report's
	bool color;
	bool count_inherited;
	bool nest_fibers;
};

// Finds a mistake in the options, or the lack of a terminal, before any work is done.
struct error *tui_check(const struct tui_options *options);

// Returns when the user leaves.
struct error *tui(struct selection *selection, const struct tui_options *options);
