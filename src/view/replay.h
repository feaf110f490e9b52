// The call graph, laid out like source code.
#pragma once

#include "analysis/walk.h"
#include "base/output.h"

struct replay_options {
	const char *fields; // the value of -f, or NULL
	const char *function; // with `slowest`: show only so many of its calls
	unsigned slowest;
	bool fold;
	bool flat;
	bool no_merge;
	bool no_comment;
	bool no_callsite;
	bool task_newline;
	bool column_view;
	unsigned column_offset;
	bool nest_fibers; // under the call that switched to them
};

// Finds a mistake in the options before a program is run for them.
struct error *replay_check(const struct replay_options *options);

struct error *replay(struct selection *selection, const struct replay_options *options,
		     struct output *out);

// The same for calls as they happen, with options that have been checked and do not look ahead.
struct replay_printer;
struct replay_printer *replay_begin(struct selection *selection,
				    const struct replay_options *options, struct output *out);
// Takes the walk to its end, and writes out all but an entry that has only just been made.
void replay_continue(struct replay_printer *printer, struct walk *walk);
void replay_end(struct replay_printer *printer);
