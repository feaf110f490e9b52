#include "record/local_socket.h"

#include <errno.h>

bool send_all(int fd, const struct buffer *message)
{
	for (size_t done = 0; done < message->count;) {
		ssize_t sent = send(fd, message->items + done, message->count - done, MSG_NOSIGNAL);

		if (sent < 0 && errno != EINTR)
			return false;
		done += MAX(sent, 0);
	}
	return shutdown(fd, SHUT_WR) == 0;
}

static uid_t peer_of(int fd)
{
	struct ucred peer = { .uid = -1 };
	socklen_t size = sizeof(peer);

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	return peer.uid;
}

bool peer_may_give_orders(int fd)
{
	return peer_of(fd) == geteuid() || peer_of(fd) == 0;
}

bool peer_takes_our_orders(int fd)
{
	return peer_of(fd) == geteuid() || geteuid() == 0;
}
