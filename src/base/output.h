// Buffered output. The first failure is kept, and later output is dropped.
#pragma once

#include <assert.h>
#include <string.h>

#include "base/error.h"

enum { OUTPUT_BUFFER_SIZE = 256 << 10 };

struct output {
	int fd;
	bool color;
	bool is_on_screen; // its first text ends the progress line, which would garble it
	const char *path; // for messages; NULL for standard output
	bool replaces; // the file is emptied when the first text is written
	int failure; // an errno value
	char *buffer;
	size_t used;
	size_t flushes;
	struct courier *courier; // writes one buffer while the next is filled, once output is long
	struct html_text *html; // or NULL
};

void output_init(struct output *out, int fd, bool color);
// Makes the output, which is still empty, a web page that shows its text and colors.
void output_begin_html(struct output *out);
// If there is no text yet, none will be written, and the file stays as it was.
void output_abandon(struct output *out);
// Writes what is left, and reports the first failure.
struct error *output_deinit(struct output *out);

void output_flush(struct output *out);
void output_printf(struct output *out, const char *format, ...) _printf_(2, 3);
void output_bytes(struct output *out, const char *bytes, size_t size);
void output_repeat(struct output *out, char byte, size_t count);

static inline void output_string(struct output *out, const char *text)
{
	output_bytes(out, text, strlen(text));
}

void output_make_room(struct output *out);

// For hot loops: room for `size` bytes, at most OUTPUT_BUFFER_SIZE. Pass the end of what was
// written there to output_commit().
static inline char *output_reserve(struct output *out, size_t size)
{
	assert(size <= OUTPUT_BUFFER_SIZE);
	if (unlikely(out->used >= OUTPUT_BUFFER_SIZE))
		output_make_room(out);
	return out->buffer + out->used;
}

static inline void output_commit(struct output *out, const char *end)
{
	out->used = end - out->buffer;
}
