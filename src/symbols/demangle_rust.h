// Rust's two manglings. These return a new string, or NULL when `name` is not of their kind,
// is malformed, or is too costly to expand.
#pragma once

#include "symbols/demangle.h"

// _ZN...17h<hash>E
char *demangle_rust_legacy(const char *name, enum demangle_style style);

// _R...
char *demangle_rust_v0(const char *name, enum demangle_style style);
