// Writing the wire format of Protocol Buffers.
#pragma once

#include "base/bytes.h"

enum wire_type { WIRE_NUMBER = 0, WIRE_DOUBLE = 1, WIRE_BYTES = 2 };

// An element of a packed field.
static inline void proto_raw(struct buffer *message, uint64_t value)
{
	array_reserve(message, message->count + NUMBER_MAX_BYTES);
	message->count = encode_number(message->items + message->count, value) - message->items;
}

// A signed one is given as its two's complement.
static inline void proto_number(struct buffer *message, unsigned field, uint64_t value)
{
	proto_raw(message, field << 3 | WIRE_NUMBER);
	proto_raw(message, value);
}

static inline void proto_double(struct buffer *message, unsigned field, double value)
{
	proto_raw(message, field << 3 | WIRE_DOUBLE);
	buffer_put_bytes(message, &value, sizeof(value));
}

// The text is UTF-8.
static inline void proto_string(struct buffer *message, unsigned field, const char *text)
{
	proto_raw(message, field << 3 | WIRE_BYTES);
	proto_raw(message, strlen(text));
	buffer_put_bytes(message, text, strlen(text));
}

// Begins an inner message, or a packed field. Pass the result to proto_end().
static inline size_t proto_begin(struct buffer *message, unsigned field)
{
	proto_raw(message, field << 3 | WIRE_BYTES);
	array_push(message, 0);
	return message->count;
}

static inline void proto_end(struct buffer *message, size_t start)
{
	size_t size = message->count - start;

	if (unlikely(size >= 0x80)) {
		size_t more = (63 - __builtin_clzll(size)) / 7; // bytes of length, after the first

		array_extend(message, message->count + more);
		memmove(message->items + start + more, message->items + start, size);
	}
	encode_number(message->items + start - 1, size);
}
