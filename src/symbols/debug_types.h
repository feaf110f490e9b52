// Types and signatures, from a module's DWARF. All that these give lasts as long as the reader.
#pragma once

#include "symbols/data_type.h"
#include "symbols/debug_index.h"
#include "symbols/elf_file.h"

struct debug_types {
	struct debug_index index;
	struct map by_entry;
	ARRAY(struct read_type *) all;
};

// The file must outlast the reader. It need not have any DWARF.
void debug_types_init(struct debug_types *types, struct elf_file *file);
void debug_types_deinit(struct debug_types *types);

// The type that an entry's DW_AT_type names.
const struct data_type *debug_types_of(struct debug_types *types, Dwarf_Die *entry);

// What a pointer points to, which is read only now. The pointer came from this reader.
const struct data_type *debug_types_target(struct debug_types *types,
					   const struct data_type *pointer);

// NULL if there is none.
const struct data_type *debug_types_find_enum(struct debug_types *types, const char *name);

// Of the function at `address`, whose symbol is `name`. False if it is not described. Free the
// signature's array of parameters.
bool debug_types_signature(struct debug_types *types, uint64_t address, const char *name,
			   struct signature *signature);

// The same for a function of another module, if this one declares it.
bool debug_types_declared(struct debug_types *types, const char *name, struct signature *signature);
