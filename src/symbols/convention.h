// Where the CPU's calling convention puts values. What is not alike on every CPU is under arch/.
#pragma once

#include "symbols/data_type.h"

// Gives each parameter and the result their places, by the CPU's calling convention.
void convention_assign(struct signature *signature);

// The argument registers that no longer hold their arguments, with a bit for each index.
struct spoiled_registers {
	uint8_t integers, vectors;
};

// clang calls mcount as it would any function, and may have used the registers by then. `code` is
// that of a function, up to the call.
struct spoiled_registers convention_find_spoiled(const uint8_t *code, size_t size);

static inline bool place_is_spoiled(struct place place, struct spoiled_registers spoiled)
{
	return (place.kind == PLACE_INTEGER && spoiled.integers >> place.index & 1) ||
	       (place.kind == PLACE_VECTOR && spoiled.vectors >> place.index & 1);
}

// The argument register that has this number in DWARF, or no place.
struct place convention_dwarf_register(uint64_t number);

// Where `argN` and `fpargN` are, if all arguments are of that class and size.
struct place convention_nth_integer(unsigned number);
struct place convention_nth_float(unsigned number, unsigned size);
// N, for the place of `argN`; else 0.
unsigned convention_number_of(struct place place);

// A word of the caller's stack, from 0; or no place, if it is too far up to be copied.
static inline struct place stack_place(uint64_t word)
{
	return word < MOST_STACK_WORDS ? (struct place){ PLACE_STACK, word } : (struct place){};
}
