// The names and source lines of a module's functions, from wherever they can be had.
#pragma once

#include "analysis/outside_symbols.h"
#include "symbols/source_lines.h"

// Zero it, and set the first two fields.
struct naming {
	struct outside_symbols *outside;
	bool wants_lines;

	// The last module that a single function was looked up in. Its file may be missing.
	uint32_t module;
	struct elf_file *file;
	struct source_lines *lines;
};

void naming_deinit(struct naming *naming);

// Reads the functions of a file that the process calls `path`. Gives its source lines, for the
// caller to free, or NULL if they are not wanted.
struct source_lines *naming_read(struct naming *naming, struct elf_file *file, const char *path);

// The function that holds an address, or else one without a name or a size that starts there.
// The module's file is at `location` or at `path`.
struct symbol naming_find(struct naming *naming, uint32_t module, const char *location,
			  const char *path, uint64_t address);
