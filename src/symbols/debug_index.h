// Finds functions and types in a module's DWARF, by one pass over all of it.
#pragma once

#include <elfutils/libdw.h>

#include "base/array.h"
#include "base/map.h"

// A zeroed one is empty. It borrows the DWARF's strings.
struct debug_index {
	ARRAY(Dwarf_Die) entries;
	// These give an index in `entries`, plus one.
	struct map functions; // by the address of their code
	struct map declarations; // of functions, by the name of their symbol
	struct map structs, enums; // by name, where they are complete
};

void debug_index_init(struct debug_index *index, Dwarf *dwarf);
void debug_index_deinit(struct debug_index *index);

// `found` comes from one of the maps. False if it is 0.
bool debug_index_entry(const struct debug_index *index, uintptr_t found, Dwarf_Die *entry);

// These also look in the entry's abstract origin and declaration.
bool debug_entry_flag(Dwarf_Die *entry, unsigned name);
uint64_t debug_entry_number(Dwarf_Die *entry, unsigned name, uint64_t otherwise);
// The entry that an attribute refers to. False if there is none.
bool debug_entry_follow(Dwarf_Die *entry, unsigned name, Dwarf_Die *target);

// Moves on to the next child, or from a zeroed entry to the first. False after the last.
bool debug_entry_next(Dwarf_Die *parent, Dwarf_Die *child);
