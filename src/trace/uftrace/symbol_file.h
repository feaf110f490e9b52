// uftrace's NAME.sym files. Addresses count from the start of the module's first page.
#pragma once

#include "base/array.h"

struct listed_symbol {
	uint64_t address, size;
	const char *name;
	char type; // as nm has it, or P for an entry of the PLT
};

// The texts point into the file's. They are empty if it lacks them.
struct symbol_file {
	const char *path, *build_id;
	ARRAY(struct listed_symbol) symbols; // by address, one for each
};

// Where they count from, in a module with that lowest address.
static inline uint64_t symbol_file_base(uint64_t lowest_address)
{
	return lowest_address / 4096 * 4096;
}

// Cuts `text` into pieces.
void symbol_file_parse(struct symbol_file *file, char *text);
// Puts the symbols in order. One that has no size reaches to the next.
void symbol_file_settle(struct symbol_file *file);

static inline bool listed_symbol_is_function(const struct listed_symbol *symbol)
{
	return symbol->type == 'T' || symbol->type == 't' || symbol->type == 'w';
}

// NULL if none holds the address.
const struct listed_symbol *symbol_file_find(const struct symbol_file *file, uint64_t address);
