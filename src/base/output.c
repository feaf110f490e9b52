#include "base/output.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/file.h"
#include "base/progress.h"

void output_init(struct output *out, int fd, bool color)
{
	*out = (struct output){ .fd = fd,
				.color = color,
				.buffer = xcalloc(OUTPUT_BUFFER_SIZE, 1) };
}

struct error *output_deinit(struct output *out)
{
	output_flush(out);
	free(take_ptr(out->buffer));
	errno = out->failure;
	return out->failure ? error_errno("cannot write the output") : NULL;
}

void output_flush(struct output *out)
{
	if (out->is_on_screen)
		progress_end();
	if (!out->failure && !write_all(out->fd, out->buffer, out->used))
		out->failure = errno;
	out->used = 0;
}

void output_bytes(struct output *out, const char *bytes, size_t size)
{
	for (size_t part; size; bytes += part, size -= part) {
		part = MIN(size, OUTPUT_BUFFER_SIZE);
		output_commit(out, mempcpy(output_reserve(out, part), bytes, part));
	}
}

void output_repeat(struct output *out, char byte, size_t count)
{
	for (size_t part; count; count -= part) {
		part = MIN(count, OUTPUT_BUFFER_SIZE);
		output_commit(out, (char *)memset(output_reserve(out, part), byte, part) + part);
	}
}

void output_printf(struct output *out, const char *format, ...)
{
	va_list arguments;
	_cleanup_free_ char *text = NULL;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	output_bytes(out, must_have_memory(length < 0 ? NULL : text), length);
}
