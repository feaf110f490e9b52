// C++ and Rust names, as people read them.
#pragma once

enum demangle_style {
	DEMANGLE_SIMPLE, // no parameters, template arguments or hashes: uftrace's default
	DEMANGLE_FULL,
	DEMANGLE_NONE,
};

// Returns a new string: a copy of `name` when it is not mangled, or cannot be understood.
char *demangle(const char *name, enum demangle_style style);
