// Names of the Itanium C++ ABI.
#pragma once

#include <stddef.h>

#include "symbols/demangle.h"

// Returns a new string, or NULL when `name` is malformed or too costly to expand.
char *demangle_cxx(const char *name, enum demangle_style style);

// How many parameters a mangled name has at least, apart from `this`. 0 for any other name.
size_t count_cxx_parameters(const char *name);
