// One connection: whole reads and writes that give up in time, with or without TLS, and messages.
#pragma once

#include <stdatomic.h>

#include "record/net/protocol.h"
#include "record/net/tls.h"

struct link {
	int fd; // does not block; -1 when closed
	int cancel_fd; // every wait fails once this is readable; or -1
	struct tls_session *tls; // or NULL
	uint64_t patience; // how long nothing may move
	uint64_t deadline; // or 0
	uint64_t moved_at; // when the other side last sent or took bytes
	_Atomic uint64_t *progress; // gets a copy of that, for another thread; or NULL
	enum refusal refusal; // if that is why it failed
	struct buffer input; // the body of the last message
};

struct message {
	unsigned type;
	uint32_t length;
	struct bytes body; // borrows the link's memory until its next message
};

// Takes over the socket.
void link_init(struct link *link, int fd, int cancel_fd);
void link_deinit(struct link *link);

// Starts the wait of `patience` afresh.
void link_note_movement(struct link *link);

// For an answer that takes work. A machine that is gone is still noticed in the usual time.
void link_extend_patience(struct link *link, uint64_t patience);

// Waits for the socket. It also returns, with no error, at `until` or when `wake_fd` is readable.
struct error *link_wait(struct link *link, short events, int wake_fd, uint64_t until);
bool link_has_input(const struct link *link);
// Those that the other side's kernel has not acknowledged.
int link_undelivered_bytes(const struct link *link);

struct error *link_start_tls(struct link *link, struct tls_key *key, bool is_server);
struct error *link_read(struct link *link, void *bytes, size_t size);

struct error *link_read_head(struct link *link, struct message *ret);
// The head and the body. A MESSAGE_REFUSE becomes an error.
struct error *link_receive(struct link *link, size_t most_bytes, struct message *ret);
// The same, for a short message that must be of this type.
struct error *link_expect(struct link *link, enum message_type type, struct bytes *body);
struct error *link_nonsense(void);

// Empties the buffer, but for room for a head. The body is to be appended.
void message_begin(struct buffer *message);
struct error *link_send(struct link *link, enum message_type type, struct buffer *message);
struct error *link_send_empty(struct link *link, enum message_type type);
struct error *link_send_sizes(struct link *link, enum message_type type,
			      const struct file_sizes *sizes);
struct error *link_refuse(struct link *link, enum refusal refusal, const struct error *reason);
