// What the sockets of a recorder share: the agent's, and that for snapshots.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "base/bytes.h"

// Then shuts the sending side.
bool send_all(int fd, const struct buffer *message);

// Orders go only to a recorder of the same user, or come from root. One end asks each of these.
bool peer_may_give_orders(int fd);
bool peer_takes_our_orders(int fd);
