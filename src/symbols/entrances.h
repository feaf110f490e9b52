// The places in a module's code that control can reach from somewhere other than a direct branch
// of the same function. It errs on the side of too many.
#pragma once

#include "symbols/elf_file.h"
#include "symbols/instruction.h"

enum entrance_kind {
	ENTRANCE_ANY,
	ENTRANCE_CALL,
	ENTRANCE_JUMP,
	ENTRANCE_BRANCH, // conditional
	ENTRANCE_FOR_FLAGS, // a call whose caller then goes by the flags
	ENTRANCE_KINDS,
};

struct entrances {
	const struct elf_file *file;
	uint64_t start, size; // of all the code
	uint8_t *bits[ENTRANCE_KINDS];
	ARRAY(uint64_t) tables; // addresses that may hold a jump table
};

void entrances_init(struct entrances *entrances, const struct elf_file *file);
void entrances_deinit(struct entrances *entrances);

void entrances_add(struct entrances *entrances, enum entrance_kind kind, uint64_t address);
// Adds where these instructions lead, but for their direct branches among themselves.
void entrances_add_code(struct entrances *entrances, const struct instructions *code);
// The same for bytes that may not be instructions throughout.
void entrances_add_unknown(struct entrances *entrances, const uint8_t *bytes, size_t size,
			   uint64_t address);
// After all code: adds what jump tables and relocated pointers lead to.
void entrances_add_data(struct entrances *entrances);

bool entrances_have(const struct entrances *entrances, enum entrance_kind kind, uint64_t address);
// How many bytes from `address` on have no entrance, up to `limit`.
size_t entrances_distance(const struct entrances *entrances, uint64_t address, size_t limit);
