// Every function and variable that a module names, for finding what a pointer points to.
#pragma once

#include "symbols/elf_file.h"

struct object {
	uint64_t address;
	uint64_t size;
	char *name;
	bool is_variable;
};

// By address. They do not borrow from the file.
struct objects {
	ARRAY_FIELDS(struct object);
};

void objects_read(struct objects *objects, struct elf_file *file);
void objects_deinit(struct objects *objects);

// The one that holds the address, or NULL.
const struct object *objects_find(const struct objects *objects, uint64_t address);
