// A thread empties the pipe, so that neither the program nor the recorder ever waits to write.
#include "view/held_output.h"

#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "base/thread.h"

enum { KEPT_BYTES = 64 << 10, PATIENCE_MS = 20, STANDARD_FILES = 3 };

struct held_output {
	int originals[STANDARD_FILES]; // or -1 where one was not replaced
	int pipe;
	pthread_t reader;
	bool has_reader;
	atomic_bool is_over;
	pthread_mutex_t lock;
	struct buffer text;
	bool is_cut;
};

struct error *held_output_create(struct held_output **ret)
{
	_cleanup_close_ int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	int ends[2];

	if (nothing < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return error_errno("cannot keep the program off the screen");

	struct held_output *held = xcalloc(1, sizeof(*held));

	*held = (struct held_output){ .pipe = ends[0], .lock = PTHREAD_MUTEX_INITIALIZER };
	for (int fd = 0; fd < STANDARD_FILES; fd++) {
		held->originals[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, STANDARD_FILES) : -1;
		if (held->originals[fd] >= 0)
			dup2(fd == STDIN_FILENO ? nothing : ends[1], fd);
	}
	close(ends[1]);
	*ret = held;
	return NULL;
}

// False when every writer has left, or none has written for so long.
static bool read_some(struct held_output *held, int patience)
{
	struct buffer *text = &held->text;
	char bytes[KEPT_BYTES];

	if (poll(&(struct pollfd){ held->pipe, POLLIN }, 1, patience) <= 0)
		return patience;

	ssize_t size = read(held->pipe, bytes, sizeof(bytes));

	if (size <= 0)
		return false;
	pthread_mutex_lock(&held->lock);
	if (text->count > 2UL * KEPT_BYTES) {
		memmove(text->items, text->items + text->count - KEPT_BYTES, KEPT_BYTES);
		text->count = KEPT_BYTES;
		held->is_cut = true;
	}
	buffer_put_bytes(text, bytes, size);
	pthread_mutex_unlock(&held->lock);
	return true;
}

static void *keep_reading(void *argument)
{
	struct held_output *held = argument;

	while (!held->is_over && read_some(held, PATIENCE_MS))
		continue;
	return NULL;
}

static void restore(struct held_output *held, int fd)
{
	if (held->originals[fd] < 0)
		return;
	dup2(held->originals[fd], fd);
	close(held->originals[fd]);
	held->originals[fd] = -1;
}

void held_output_reclaim(struct held_output *held)
{
	restore(held, STDIN_FILENO);
	restore(held, STDOUT_FILENO);
	held->has_reader = thread_start_without_signals(&held->reader, keep_reading, held);
}

char *held_output_last_line(struct held_output *held)
{
	pthread_mutex_lock(&held->lock);

	const char *text = held->text.count ? (const char *)held->text.items : "";
	size_t end = held->text.count;

	while (end && text[end - 1] == '\n')
		end--;

	const char *newline = memrchr(text, '\n', end), *start = newline ? newline + 1 : text;
	_cleanup_free_ char *line = xstrndup(start, text + end - start);

	pthread_mutex_unlock(&held->lock);
	return text_printable(line);
}

void held_output_free(struct held_output *held)
{
	for (int fd = 0; fd < STANDARD_FILES; fd++)
		restore(held, fd);
	held->is_over = true;
	if (held->has_reader)
		pthread_join(held->reader, NULL);
	// A pipe holds no more than this, and a process that was left behind may never stop.
	read_some(held, 0);
	if (held->is_cut)
		dprintf(STDOUT_FILENO, "[the program's earlier output was not kept]\n");
	write_all(STDOUT_FILENO, held->text.items, held->text.count);
	close(held->pipe);
	buffer_deinit(&held->text);
	free(held);
}
