// What one function's instructions show about how it is called.
//
// A hook replaces the return address and the frame register at the entry, and changes the flags
// there and at the return. Compiled code does not notice. Hand-written code may.
#pragma once

#include "symbols/instruction.h"

enum conduct {
	CONDUCT_USES_RETURN = 1 << 0, // reads or writes its return address
	CONDUCT_SHARES_FRAME = 1 << 1, // takes or gives a value in the frame register
	CONDUCT_TAKES_FLAGS = 1 << 2,
	CONDUCT_DROPS_RETURN = 1 << 3, // returns past its caller
	CONDUCT_SAVES_FRAME = 1 << 4,
	CONDUCT_USES_RED_ZONE = 1 << 5,
	CONDUCT_JUMPS_INDIRECTLY = 1 << 6,
	CONDUCT_OVERLAPS = 1 << 7, // branches into the middle of an instruction
	CONDUCT_CALLS_ITSELF = 1 << 8, // past its start, as a retpoline does
};

// Room to work in, kept from one function to the next. Zero it, and free it with array_free().
struct conduct_scratch {
	ARRAY_FIELDS(int32_t);
};

// `function` is not empty.
unsigned conduct_of(const struct instructions *function, struct conduct_scratch *scratch);

// Whether the code at `first` goes by flags that were set before it.
bool conduct_takes_flags(const struct instruction *first, const struct instruction *end);
