#include "base/output.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/courier.h"
#include "base/file.h"
#include "base/html_text.h"
#include "base/progress.h"

// A buffer that is not yet full has room for the most that can be reserved.
enum { CAPACITY = 2 * OUTPUT_BUFFER_SIZE, FLUSHES_BEFORE_COURIER = 8 };

static bool is_file(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

void output_init(struct output *out, int fd, bool color)
{
	*out = (struct output){ .fd = fd, .color = color, .buffer = xcalloc(CAPACITY, 1) };
}

void output_begin_html(struct output *out)
{
	out->html = xcalloc(1, sizeof(*out->html));
	buffer_put_text(&out->html->converted, HTML_TEXT_HEAD);
}

static void write_now(struct output *out, const void *bytes, size_t size)
{
	if (!out->failure && !write_all(out->fd, bytes, size))
		out->failure = errno;
}

void output_abandon(struct output *out)
{
	if (!out->used && !out->flushes)
		out->failure = ECANCELED;
}

struct error *output_deinit(struct output *out)
{
	output_flush(out);
	if (out->html) {
		write_now(out, HTML_TEXT_FOOT, strlen(HTML_TEXT_FOOT));
		buffer_deinit(&out->html->converted);
		free(take_ptr(out->html));
	}
	free(take_ptr(out->buffer));
	if (out->courier)
		out->failure = courier_finish(take_ptr(out->courier));
	errno = out->failure;
	return out->failure ? error_errno("cannot write %s", out->path ?: "the output") : NULL;
}

void output_flush(struct output *out)
{
	if (out->is_on_screen)
		progress_end();
	if (!out->flushes++ && out->replaces && !out->failure && is_file(out->fd) &&
	    ftruncate(out->fd, 0) < 0)
		out->failure = errno;
	if (out->flushes == FLUSHES_BEFORE_COURIER && !out->html && !out->failure &&
	    is_file(out->fd))
		out->courier = courier_start(out->fd, CAPACITY);
	if (out->courier) {
		out->failure = courier_exchange(out->courier, &out->buffer, out->used);
	} else if (out->html) {
		html_text_convert(out->html, out->buffer, out->used);
		write_now(out, out->html->converted.items, out->html->converted.count);
		out->html->converted.count = 0;
	} else {
		write_now(out, out->buffer, out->used);
	}
	out->used = 0;
}

// The page cache takes aligned blocks in large pieces, for a fifth less work.
void output_make_room(struct output *out)
{
	size_t kept = out->courier ?
			      (courier_position(out->courier) + out->used) % OUTPUT_BUFFER_SIZE :
			      0;
	const char *rest = out->buffer + out->used - kept;

	out->used -= kept;
	output_flush(out);
	memmove(out->buffer, rest, kept);
	out->used = kept;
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
