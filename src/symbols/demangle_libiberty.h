// libiberty's demanglers, made safe for names from any file.
//
// Both manglings refer back to earlier parts of a name, so a few hundred bytes can stand for
// terabytes of text, and libiberty limits only the depth of its recursion. Here a name that would
// cost too much time, memory or stack gives NULL, as a malformed one does.
#pragma once

// libiberty defines ARRAY_SIZE too, which is quietly allowed only when it comes second.
#include "base/common.h"

#include <libiberty/demangle.h>

// The tree borrows `name`, and lives until *memory is freed. `options` are DMGL_ flags.
struct demangle_component *libiberty_parse_cxx(const char *name, int options, void **memory);

// These return a new string.
char *libiberty_print_cxx(struct demangle_component *tree);
char *libiberty_print_rust(const char *name, int options);
