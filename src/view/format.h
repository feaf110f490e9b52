// Numbers as text, in uftrace's layouts. These write into a buffer and return the end; they may
// write up to FORMAT_BYTES, and add no zero byte.
#pragma once

#include <string.h>

#include "base/common.h"

enum { FORMAT_BYTES = 48, DURATION_WIDTH = 10, TIMESTAMP_WIDTH = 18 };

#define STYLE_RESET "\033[0m"
#define STYLE_GRAY "\033[90m"
#define STYLE_GREEN "\033[32m"
#define STYLE_RED "\033[91m"

#define put_literal(at, literal) \
	((char *)memcpy(at, literal, sizeof(literal) - 1) + sizeof(literal) - 1)

// Right-aligned, and wider if need be.
char *format_decimal(char *at, uint64_t value, size_t width);

// With leading zeros. The value is below 1000.
static inline char *format_three_digits(char *at, unsigned value)
{
	at[0] = (char)('0' + value / 100);
	at[1] = (char)('0' + value / 10 % 10);
	at[2] = (char)('0' + value % 10);
	return at + 3;
}

// " 12.345 us", in DURATION_WIDTH columns.
char *format_duration(char *at, uint64_t nanoseconds, bool color);

// The same, but blank for 0.
char *format_nonzero_duration(char *at, uint64_t nanoseconds, bool color);

// "12.345 us", for a sentence. Unlike the others, it gives a string, somewhere in `room`.
const char *duration_text(char *room, uint64_t nanoseconds);

// "    12345.123456789", in TIMESTAMP_WIDTH columns.
char *format_timestamp(char *at, uint64_t nanoseconds);

// "+12.34%": from `base`, which is not 0, to `other`. A large one gives up digits to fit `width`.
char *format_change(char *at, uint64_t base, uint64_t other, int width);

// The color of such a change. Empty if it is slight.
const char *style_of_change(uint64_t base, uint64_t other);
