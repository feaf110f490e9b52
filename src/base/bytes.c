#include "base/bytes.h"

void buffer_put_bytes(struct buffer *buffer, const void *bytes, size_t size)
{
	if (!size)
		return;
	array_reserve(buffer, buffer->count + size);
	memcpy(buffer->items + buffer->count, bytes, size);
	buffer->count += size;
}

void buffer_put_number(struct buffer *buffer, uint64_t value)
{
	uint8_t encoded[NUMBER_MAX_BYTES];

	buffer_put_bytes(buffer, encoded, encode_number(encoded, value) - encoded);
}

void buffer_put_string(struct buffer *buffer, const char *text)
{
	buffer_put_bytes(buffer, text, strlen(text) + 1);
}

void buffer_put_text(struct buffer *buffer, const char *text)
{
	buffer_put_bytes(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	_cleanup_free_ char *text = FORMAT_ARGUMENTS(format);

	buffer_put_string(buffer, text);
	buffer->count--;
}

uint64_t bytes_bounded(struct bytes *bytes, uint64_t limit)
{
	uint64_t value = bytes_number(bytes);

	if (value <= limit)
		return value;
	bytes->failed = true;
	return 0;
}

const void *bytes_take(struct bytes *bytes, size_t size)
{
	if (size > bytes_left(bytes)) {
		bytes->failed = true;
		return NULL;
	}
	bytes->at += size;
	return bytes->at - size;
}

bool bytes_copy(struct bytes *bytes, void *to, size_t size)
{
	const void *taken = bytes_take(bytes, size);

	if (taken)
		memcpy(to, taken, size);
	else
		memset(to, 0, size);
	return taken;
}

const char *bytes_string(struct bytes *bytes)
{
	const uint8_t *zero = bytes_left(bytes) ? memchr(bytes->at, 0, bytes_left(bytes)) : NULL;

	if (zero)
		return bytes_take(bytes, zero + 1 - bytes->at);
	bytes->failed = true;
	return "";
}
