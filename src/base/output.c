#include "base/output.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/html_text.h"
#include "base/progress.h"

enum { FLUSHES_BEFORE_COURIER = 8 };

// Copying text into a file costs the kernel as much as making it costs us.
struct courier {
	pthread_t thread;
	sem_t loaded, idle;
	int fd;
	int failure;
	char *buffer; // NULL to end the thread
	size_t size;
};

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore) < 0 && errno == EINTR)
		continue;
}

static void *deliver(void *argument)
{
	struct courier *courier = argument;

	for (wait_for(&courier->loaded); courier->buffer; wait_for(&courier->loaded)) {
		if (!courier->failure && !write_all(courier->fd, courier->buffer, courier->size))
			courier->failure = errno;
		sem_post(&courier->idle);
	}
	return NULL;
}

static bool is_file(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

// NULL if there is no thread to be had.
static struct courier *start_courier(int fd)
{
	struct courier *courier = xcalloc(1, sizeof(*courier));

	courier->fd = fd;
	courier->buffer = xcalloc(OUTPUT_BUFFER_SIZE, 1);
	sem_init(&courier->loaded, false, 0);
	sem_init(&courier->idle, false, 1);
	if (pthread_create(&courier->thread, NULL, deliver, courier) == 0)
		return courier;
	free(courier->buffer);
	free(courier);
	return NULL;
}

// Swaps the output's buffer for the one that the courier has finished with.
static void hand_over(struct output *out)
{
	struct courier *courier = out->courier;

	wait_for(&courier->idle);

	char *written = courier->buffer;

	out->failure = courier->failure;
	courier->buffer = out->buffer;
	courier->size = out->used;
	out->buffer = written;
	sem_post(&courier->loaded);
}

void output_init(struct output *out, int fd, bool color)
{
	*out = (struct output){ .fd = fd,
				.color = color,
				.buffer = xcalloc(OUTPUT_BUFFER_SIZE, 1) };
}

void output_begin_html(struct output *out)
{
	out->html = xcalloc(1, sizeof(*out->html));
	buffer_put_bytes(&out->html->converted, HTML_TEXT_HEAD, strlen(HTML_TEXT_HEAD));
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
	if (out->courier) {
		hand_over(out);
		pthread_join(out->courier->thread, NULL);
		free(take_ptr(out->buffer));
		free(take_ptr(out->courier));
	}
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
		out->courier = start_courier(out->fd);
	if (out->courier) {
		hand_over(out);
	} else if (out->html) {
		html_text_convert(out->html, out->buffer, out->used);
		write_now(out, out->html->converted.items, out->html->converted.count);
		out->html->converted.count = 0;
	} else {
		write_now(out, out->buffer, out->used);
	}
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
