// --with-syms: names for a stripped module from uftrace's .sym files, or from another trace.
#pragma once

#include "symbols/elf_file.h"
#include "trace/reader.h"

struct outside_symbols {
	char *directory; // NULL if there are none
	struct trace *trace; // if the directory is one
	struct strings names;
};

// `directory` may be NULL. Call outside_symbols_deinit() after an error too.
struct error *outside_symbols_init(struct outside_symbols *outside, const char *directory);
void outside_symbols_deinit(struct outside_symbols *outside);

// Names the functions of a file whose own have been read. `path` is what the process calls it.
// The names belong to `outside`.
void outside_symbols_name_file(struct outside_symbols *outside, struct elf_file *file,
			       const char *path);

// Names the functions that a trace knows only by their address.
void outside_symbols_name_catalog(struct outside_symbols *outside, struct catalog *catalog);
