// Building and reading binary data. A number is an unsigned LEB128; a string ends with a zero byte.
#pragma once

#include "base/array.h"

enum { NUMBER_MAX_BYTES = 10 };

struct buffer {
	ARRAY_FIELDS(uint8_t);
};

static inline void buffer_deinit(struct buffer *buffer)
{
	array_free(buffer);
}

#define _cleanup_buffer_ _cleanup_(buffer_deinit)

// Needs NUMBER_MAX_BYTES of room. Returns the end.
static inline uint8_t *encode_number(uint8_t *at, uint64_t value)
{
	for (; unlikely(value >= 0x80); value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	return at;
}

void buffer_put_bytes(struct buffer *buffer, const void *bytes, size_t size);
void buffer_put_number(struct buffer *buffer, uint64_t value);
void buffer_put_string(struct buffer *buffer, const char *text);
// Without its zero byte.
void buffer_put_text(struct buffer *buffer, const char *text);
// A zero byte follows the text, and is not counted.
void buffer_printf(struct buffer *buffer, const char *format, ...) _printf_(2, 3);

// A checked cursor. A read past the end gives zero or "" and sets `failed`, which stays set:
// read a whole record, then check once.
struct bytes {
	const uint8_t *at;
	const uint8_t *end;
	bool failed;
};

static inline struct bytes bytes_over(const void *start, size_t size)
{
	return (struct bytes){ start, size ? (const uint8_t *)start + size : start, false };
}

static inline size_t bytes_left(const struct bytes *bytes)
{
	return bytes->end - bytes->at;
}

static inline uint64_t bytes_number(struct bytes *bytes)
{
	if (likely(bytes->at < bytes->end && *bytes->at < 0x80))
		return *bytes->at++;

	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && bytes->at < bytes->end; shift += 7) {
		uint8_t byte = *bytes->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	bytes->failed = true;
	return 0;
}

// A number that fails above `limit`.
uint64_t bytes_bounded(struct bytes *bytes, uint64_t limit);

// For a value that may not be aligned.
bool bytes_copy(struct bytes *bytes, void *to, size_t size);

// These borrow the cursor's memory. bytes_take() gives NULL on failure.
const char *bytes_string(struct bytes *bytes);
const void *bytes_take(struct bytes *bytes, size_t size);
