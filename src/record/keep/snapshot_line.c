#include "record/keep/snapshot_line.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/process.h"
#include "record/local_socket.h"
#include "record/procfs.h"

enum { LONGEST_ANSWER = 64 << 10, MOST_GENERATIONS = 64 };

// An abstract name is shared by a network namespace, in which a pid can repeat.
static struct sockaddr_un address_of(pid_t pid)
{
	struct sockaddr_un address = { AF_UNIX };

	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
		 "callsight/snapshot/%" PRIu64 "/%d", own_pid_namespace(), pid);
	return address;
}

int snapshot_line_listen(pid_t pid)
{
	struct sockaddr_un address = address_of(pid);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 ||
	    (bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 && listen(fd, 16) == 0))
		return fd;

	int failure = errno;

	close(fd);
	errno = failure;
	return -1;
}

int snapshot_line_accept(int listener)
{
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	if (fd < 0 || peer_may_give_orders(fd))
		return fd;

	struct error *err = error_hint(error_new("that recording is another user's"),
				       "only that user and root can ask it for a snapshot");

	snapshot_line_answer(fd, NULL, err);
	error_free(err);
	close(fd);
	return -1;
}

// The path, which is empty after an error; then the error's message and hints.
void snapshot_line_answer(int fd, const char *path, const struct error *err)
{
	_cleanup_buffer_ struct buffer answer = {};

	buffer_put_string(&answer, err ? "" : path);
	if (err)
		buffer_put_string(&answer, err->message);
	for (size_t i = 0; err && i < err->hint_count; i++)
		buffer_put_string(&answer, err->hints[i]);
	send_all(fd, &answer);
}

// 0 if it is not known.
static pid_t parent_of(pid_t pid)
{
	return (pid_t)process_status_number(pid, "PPid");
}

static struct error *read_answer(int fd, pid_t pid, char **path)
{
	_cleanup_buffer_ struct buffer text = {};
	bool has_answer = read_descriptor(fd, LONGEST_ANSWER, &text) && text.count;
	struct bytes answer = bytes_over(text.items, text.count);

	if (!has_answer)
		return error_hint(error_new("the recorder of process %d gave no answer", pid),
				  "if the program has ended, its trace is the last snapshot");

	const char *saved = bytes_string(&answer);

	if (*saved) {
		*path = xstrdup(saved);
		return NULL;
	}

	struct error *err = error_new("%s", bytes_string(&answer));

	while (bytes_left(&answer) && !answer.failed)
		err = error_hint(err, "%s", bytes_string(&answer));
	return err;
}

struct error *snapshot_request(pid_t pid, char **path)
{
	pid_t asked = pid;

	for (int generation = 0; asked > 0 && generation < MOST_GENERATIONS; generation++) {
		struct sockaddr_un address = address_of(asked);
		_cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

		if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0) {
			asked = parent_of(asked);
			continue;
		}
		if (!peer_takes_our_orders(fd))
			return error_hint(error_new("process %d is recorded by another user", pid),
					  "only that user and root can ask for a snapshot");
		return read_answer(fd, pid, path);
	}
	if (process_has_ended(pid))
		return error_hint(error_new("there is no process %d", pid),
				  "if it was recorded with --ring, its trace is the last snapshot");
	return error_hint(error_new("process %d is not being recorded with --ring", pid),
			  "start it with: callsight record --ring 64M PROGRAM");
}
