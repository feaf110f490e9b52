// A trace, and what of it a view is to show.
#pragma once

#include "analysis/messages.h"
#include "analysis/sieve.h"
#include "trace/reader.h"

struct note_options {
	bool no_values;
	bool no_points;
	bool outer_points; // also those outside every call
	unsigned style; // of values as text: see trace/value_text.h
};

struct selection_options {
	struct note_options notes;
	struct filter_options filters;
	struct kernel_view kernel;
	ARRAY(int32_t) tids; // empty for all
	char *const *more_traces; // to be merged with the first: see analysis/fleet.h
	size_t more_trace_count;
	const char *symbol_directory; // --with-syms, or NULL
	bool source_lines;
	bool library_names; // after those of library calls
	bool has_threshold; // -t was given, if only as 0
	bool compensate;
	bool cosmetic; // for replay: colors and backtraces, those given at record time too
	bool takes_summary; // the view needs only a profile or a call tree
	bool grows; // selection_grow() will be called
	bool quiet; // no warning of filters that match nothing
};

// Each is made when it is first asked for.
struct shown_texts {
	char *name, *marked_name, *source, *label;
};

struct selection {
	struct trace *trace;
	struct fleet *fleet; // or NULL
	struct summary *summary; // NULL if the trace has events
	struct filters filters;
	struct sieve_rules rules;
	struct note_options notes;
	struct messages messages;
	bool is_filtered; // an option of the user's leaves calls out
	bool sieved; // false if every event passes unchanged
	bool *streams; // which are selected
	uint64_t time_zero; // of a timeline: no call that is shown begins before it
	bool source_lines, library_names;
	const struct selection_options *options; // if it grows
	size_t property_count, type_count; // that it has seen
	ARRAY(struct shown_texts) texts; // by function
};

// The selection must not move. Call selection_deinit() after an error too. With no path, the trace
// is empty, for the caller to put in it the catalog of a recording that is going on.
struct error *selection_init(struct selection *selection, const char *path,
			     const struct selection_options *options);
// Takes in what the catalog has gained. The options of its start are still there.
void selection_grow(struct selection *selection);
void selection_deinit(struct selection *selection);
#define _cleanup_selection_ _cleanup_(selection_deinit)

// Demangled, and safe to print.
const char *selection_name(struct selection *selection, uint32_t function);
// The name, and after it whether its numbers are partial.
const char *selection_marked_name(struct selection *selection, uint32_t function);

// "FILE:LINE", safe to print. NULL without --srcline, or if it is not known.
const char *selection_source(struct selection *selection, uint32_t function);
// The name, and after it in brackets any source, and whether its numbers are partial.
const char *selection_label(struct selection *selection, uint32_t function);

// For each function, the one that stands for all of its name. The caller frees the array.
uint32_t *selection_namesakes(struct selection *selection);

// The size of the selected streams' events, for progress.
uint64_t selection_bytes(const struct selection *selection);
