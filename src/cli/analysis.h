// The steps that the views of a trace share, from opening it to closing the output.
#pragma once

#include "cli/destination.h"

// Takes the name of a function out of the operands. NULL if there is none.
const char *take_function_operand(struct settings *settings);

// The directory that an analysis reads. With --record, records into it first.
struct error *prepare_analysis(struct settings *settings, const char **directory, int *status);

// prepare_analysis(), and opens the trace. `other` is for that of --diff, and may be NULL.
struct error *open_traces(struct settings *settings, struct selection *selection,
			  struct selection *other, int *status);

// Closes the output and warns of gaps in the traces. Returns `err`, or else the output's error.
struct error *finish_analysis(struct error *err, const struct selection *selection,
			      const struct selection *other, struct output *out);
