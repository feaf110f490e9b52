// `@if:argN OP NUMBER`. The runtime tests it on a register, and the filter engine on a recorded
// value.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A comparison holds for the outcomes whose bits it has.
enum comparison {
	COMPARE_LESS = 1 << 0,
	COMPARE_EQUAL = 1 << 1,
	COMPARE_GREATER = 1 << 2,
	COMPARE_BITS = 1 << 3, // the two have a bit in common
};

struct condition {
	uint8_t argument; // N, or 0 if there is no condition
	uint8_t comparison;
	uint8_t size; // how many of the argument's bytes count, or 0 if that is not known
	bool is_unsigned;
	int64_t operand;
};

// The low `size` bytes, as a number.
static inline uint64_t extend_integer(uint64_t bits, unsigned size, bool is_unsigned)
{
	unsigned shift = (64 - 8 * size) & 63;

	return is_unsigned ? bits << shift >> shift : (uint64_t)((int64_t)(bits << shift) >> shift);
}

// An int in a 64-bit register has zeros above it, so a small negative one looks large.
static inline bool looks_like_negative_int(uint64_t bits)
{
	return bits > 0xffff0000 && bits <= UINT32_MAX;
}

static inline bool condition_holds(const struct condition *condition, uint64_t bits)
{
	// With its top bit turned over, a signed number sorts as an unsigned one.
	uint64_t turn = condition->is_unsigned ? 0 : 1ULL << 63;
	uint64_t left = extend_integer(bits, condition->size, condition->is_unsigned);
	uint64_t right = condition->operand;

	if (condition->comparison == COMPARE_BITS)
		return left & right;
	if (!condition->size && !condition->is_unsigned && condition->operand <= INT32_MAX &&
	    looks_like_negative_int(left))
		left = extend_integer(left, 4, false);
	if (left == right)
		return condition->comparison & COMPARE_EQUAL;
	return condition->comparison &
	       ((left ^ turn) < (right ^ turn) ? COMPARE_LESS : COMPARE_GREATER);
}
