// Finding the function that a user has named.
#pragma once

#include "analysis/selection.h"

// The name is whole, and demangled or not. Gives the function that stands for its namesakes.
// The error offers names that are near.
struct error *lookup_function(struct selection *selection, const char *name, uint32_t *ret);

// For a function that is in the trace, and has no call that passes the filters.
struct error *lookup_no_calls(const struct selection *selection, const char *name);
