// Names for the addresses that a program's pointers hold.
#pragma once

#include "symbols/demangle.h"
#include "symbols/objects.h"

// Zero it and set `demangle`.
struct pointers {
	enum demangle_style demangle;
	ARRAY(struct named_module) modules; // by id
	ARRAY(struct image_mappings) images; // by id
	char *last; // the name that was last made
};

void pointers_deinit(struct pointers *pointers);

void pointers_add_module(struct pointers *pointers, uint32_t module, struct elf_file *file);
// These take a module that has been added.
const struct objects *pointers_objects(const struct pointers *pointers, uint32_t module);
void pointers_add_mapping(struct pointers *pointers, uint32_t image, uint32_t module,
			  uint64_t bias);

// The module that holds an address, or 0; and the address in its file.
uint32_t pointers_locate(const struct pointers *pointers, uint32_t image, uint64_t address,
			 uint64_t *in_file);

// "handler", "table+0x10", or "" for an address of no function or variable. The text lasts until
// the next call.
const char *pointers_name(struct pointers *pointers, uint32_t image, uint64_t address);
