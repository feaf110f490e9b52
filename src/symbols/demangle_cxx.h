// Names of the Itanium C++ ABI.
#pragma once

#include "symbols/demangle.h"

// Returns a new string, or NULL when `name` is malformed or too costly to expand.
char *demangle_cxx(const char *name, enum demangle_style style);
