// Where functions and instructions are in the source, from DWARF.
#pragma once

#include "symbols/elf_file.h"

struct source_line {
	const char *path; // NULL if it is not known
	uint32_t base; // the length of the part that is the compiler's working directory
	uint32_t line;
};

struct source_lines;

// Reads nothing until it is asked. The file has to stay open.
struct source_lines *source_lines_create(struct elf_file *file);
void source_lines_free(struct source_lines *lines);
DEFINE_CLEANUP(struct source_lines *, source_lines_free)
#define _cleanup_source_lines_ _cleanup_(source_lines_free_pointer)

// Where the function that starts at `address` is declared. The path belongs to `lines`.
struct source_line source_lines_of_function(struct source_lines *lines, uint64_t address);
// The place of an instruction as "PATH:LINE", where "/./" ends the compiler's directory. NULL if it
// is not known.
char *source_lines_describe(struct source_lines *lines, uint64_t address);
