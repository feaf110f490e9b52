#include "record/net/link.h"

#include <endian.h>
#include <errno.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

// While bytes are on their way, this is how often their progress is looked at.
#define GLANCE (100 * NS_PER_MS)

enum { MOST_HINTS = 4 };

static void set_option(int fd, int level, int name, int value)
{
	setsockopt(fd, level, name, &value, sizeof(value));
}

void link_init(struct link *link, int fd, int cancel_fd)
{
	*link = (struct link){ fd, cancel_fd, .patience = PATIENCE };
	link_note_movement(link);
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	// uftrace's protocol has no message that shows a sign of life.
	set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 60);
	set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 15);
}

void link_deinit(struct link *link)
{
	if (link->tls)
		tls_session_free(take_ptr(link->tls));
	close_pointer(&link->fd);
	link->fd = -1;
	buffer_deinit(&link->input);
}

void link_note_movement(struct link *link)
{
	link->moved_at = clock_now(CLOCK_MONOTONIC);
	if (link->progress)
		*link->progress = link->moved_at;
}

void link_extend_patience(struct link *link, uint64_t patience)
{
	link->patience = patience;
	set_option(link->fd, IPPROTO_TCP, TCP_USER_TIMEOUT, PATIENCE / NS_PER_MS);
	set_option(link->fd, IPPROTO_TCP, TCP_KEEPINTVL, 2);
	set_option(link->fd, IPPROTO_TCP, TCP_KEEPIDLE, 2);
}

int link_undelivered_bytes(const struct link *link)
{
	int count = 0;

	ioctl(link->fd, SIOCOUTQ, &count);
	return count;
}

struct error *link_wait(struct link *link, short events, int wake_fd, uint64_t until)
{
	struct pollfd fds[] = { { link->fd, events },
				{ wake_fd, POLLIN },
				{ link->cancel_fd, POLLIN } };
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	for (;;) {
		int before = link_undelivered_bytes(link);
		uint64_t limit = MIN(link->moved_at + link->patience, link->deadline ?: UINT64_MAX);
		uint64_t wait =
			MIN(subtract_or_zero(MIN(limit, until), now), before ? GLANCE : PATIENCE);

		poll(fds, ARRAY_SIZE(fds), (int)((wait + NS_PER_MS - 1) / NS_PER_MS));
		now = clock_now(CLOCK_MONOTONIC);
		if (fds[2].revents)
			return error_new("the wait was given up");
		if (before && link_undelivered_bytes(link) < before)
			link_note_movement(link);
		if (link->deadline && now >= link->deadline)
			return error_new("the other side took too long");
		if (fds[0].revents)
			return NULL;
		if (now >= link->moved_at + link->patience)
			return error_new("the other side was silent for %g s",
					 (double)link->patience / NS_PER_SECOND);
		if (fds[1].revents || now >= until)
			return NULL;
	}
}

bool link_has_input(const struct link *link)
{
	return (link->tls && tls_has_input(link->tls)) ||
	       poll(&(struct pollfd){ link->fd, POLLIN }, 1, 0) > 0;
}

// Of a read or a write that moved nothing.
static struct error *wait_or_fail(struct link *link, ssize_t result, short events)
{
	if (!result)
		return error_new("the other side closed the connection");
	if (errno != EAGAIN && errno != EINTR)
		return error_new("%s", strerror(errno));
	return link_wait(link, events, -1, UINT64_MAX);
}

struct error *link_start_tls(struct link *link, struct tls_key *key, bool is_server)
{
	short events;

	link->tls = tls_session_create(key, link->fd, is_server);
	for (ssize_t result; (result = tls_handshake(link->tls, &events)) <= 0;) {
		if (result < 0 && errno == EPROTO) {
			link->refusal = REFUSAL_FINAL;
			return error_hint(error_new("the other side does not hold the same token"),
					  "give --token-file a copy of one file on both sides");
		}
		TRY(wait_or_fail(link, result, events));
	}
	return NULL;
}

struct error *link_read(struct link *link, void *bytes, size_t size)
{
	for (char *at = bytes; size;) {
		short events = POLLIN;
		ssize_t count = link->tls ? tls_read(link->tls, at, size, &events) :
					    recv(link->fd, at, size, 0);

		if (count <= 0) {
			TRY(wait_or_fail(link, count, events));
			continue;
		}
		link_note_movement(link);
		at += count;
		size -= count;
	}
	return NULL;
}

static struct error *link_write(struct link *link, const void *bytes, size_t size)
{
	for (const char *at = bytes; size;) {
		short events = POLLOUT;
		ssize_t count = link->tls ? tls_write(link->tls, at, size, &events) :
					    send(link->fd, at, size, MSG_NOSIGNAL);

		if (count <= 0) {
			TRY(wait_or_fail(link, count, events));
			continue;
		}
		at += count;
		size -= count;
	}
	return NULL;
}

struct error *link_nonsense(void)
{
	return error_new("the other side sent what is no part of the protocol");
}

struct error *link_read_head(struct link *link, struct message *ret)
{
	struct message_head head;

	TRY(link_read(link, &head, sizeof(head)));
	*ret = (struct message){ be16toh(head.type), be32toh(head.length) };
	return be16toh(head.magic) == MESSAGE_MAGIC ? NULL : link_nonsense();
}

static struct error *take_refusal(struct link *link, struct bytes *body)
{
	uint64_t refusal = bytes_number(body);
	struct error *err = error_new("refused: %s", bytes_string(body));

	link->refusal = refusal == REFUSAL_BUSY || refusal == REFUSAL_UNKNOWN_TRACE ? refusal :
										      REFUSAL_FINAL;
	while (bytes_left(body) && !body->failed && err->hint_count < MOST_HINTS)
		err = error_hint(err, "%s", bytes_string(body));
	return err;
}

struct error *link_receive(struct link *link, size_t most_bytes, struct message *ret)
{
	TRY(link_read_head(link, ret));
	if (ret->length > most_bytes)
		return link_nonsense();
	array_reserve(&link->input, ret->length);
	TRY(link_read(link, link->input.items, ret->length));
	ret->body = bytes_over(link->input.items, ret->length);
	return ret->type == MESSAGE_REFUSE ? take_refusal(link, &ret->body) : NULL;
}

struct error *link_expect(struct link *link, enum message_type type, struct bytes *body)
{
	struct message message = {};

	TRY(link_receive(link, MOST_GREETING_BYTES, &message));
	*body = message.body;
	return message.type == type ? NULL : link_nonsense();
}

void message_begin(struct buffer *message)
{
	message->count = 0;
	array_extend(message, sizeof(struct message_head));
}

struct error *link_send(struct link *link, enum message_type type, struct buffer *message)
{
	struct message_head head = { htobe16(MESSAGE_MAGIC), htobe16(type),
				     htobe32(message->count - sizeof(head)) };

	memcpy(message->items, &head, sizeof(head));
	return link_write(link, message->items, message->count);
}

struct error *link_send_empty(struct link *link, enum message_type type)
{
	struct message_head head = { htobe16(MESSAGE_MAGIC), htobe16(type), 0 };

	return link_write(link, &head, sizeof(head));
}

struct error *link_send_sizes(struct link *link, enum message_type type,
			      const struct file_sizes *sizes)
{
	_cleanup_buffer_ struct buffer message = {};

	message_begin(&message);
	file_sizes_put(&message, sizes);
	return link_send(link, type, &message);
}

struct error *link_refuse(struct link *link, enum refusal refusal, const struct error *reason)
{
	_cleanup_buffer_ struct buffer message = {};

	message_begin(&message);
	buffer_put_number(&message, refusal);
	buffer_put_string(&message, reason->message);
	for (size_t i = 0; i < reason->hint_count; i++)
		buffer_put_string(&message, reason->hints[i]);
	return link_send(link, MESSAGE_REFUSE, &message);
}
