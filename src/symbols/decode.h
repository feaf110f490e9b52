// Questions about the instructions of one function. When in doubt, the answer is no.
#pragma once

#include "base/array.h"

struct decoded;

struct decoded *decode_function(const uint8_t *code, uint64_t address, size_t size);
void decoded_free(struct decoded *decoded);
DEFINE_CLEANUP(struct decoded *, decoded_free)
#define _cleanup_decoded_ _cleanup_(decoded_free_pointer)

const struct instructions *decoded_instructions(const struct decoded *decoded);
bool decoded_has_instruction(const struct decoded *decoded, uint64_t address);

// Whether the instruction at `address` loads a register that is used for nothing but calls.
// If so, the program cannot tell when it loads another function's address instead.
bool decoded_load_is_only_called(const struct decoded *decoded, uint64_t address);

// Whether it calls nothing but itself, apart from the hook at `hook`.
bool decoded_is_leaf(const struct decoded *decoded, uint64_t hook);
