// Where a function goes on to others: the places at which an interpreter or an allocator is probed.
#pragma once

#include "symbols/elf_file.h"

// A call, or a jump out of the function that is always taken.
struct transfer {
	uint64_t address;
	uint64_t next; // the address of the instruction after it
	uint64_t target; // or 0
	uint64_t slot; // where it reads its target from, or 0
	bool is_call;
};

struct transfers {
	ARRAY_FIELDS(struct transfer);
};

// Appends them in address order.
void elf_file_list_transfers(const struct elf_file *file, const struct symbol *function,
			     struct transfers *transfers);
// The import that a transfer goes to, through its slot or a PLT entry. NULL if there is none.
const char *elf_file_transfer_import(const struct elf_file *file, const struct transfer *transfer);
