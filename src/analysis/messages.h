// The user's extern.dat: lines of `SECONDS.FRACTION text`, which become points of the first thread.
#pragma once

#include "trace/event.h"
#include "trace/reader.h"

// A zeroed one is empty.
struct messages {
	ARRAY(struct message) list; // by stream, then by time
	struct buffer notes;
};

// Warns of what it cannot read. Adds their type to the trace's catalog.
void messages_load(struct messages *messages, struct trace *trace);
void messages_deinit(struct messages *messages);

// The part of the list that one stream has yet to get. Zeroed if it never had any.
struct message_range {
	size_t next, end;
};

struct message_range messages_of(const struct messages *messages, uint32_t stream);

// Replaces `out` with the events, and the messages that come before the last of them. With no
// events, it gets all that are left.
void messages_merge(const struct messages *messages, struct message_range *range,
		    const struct event *events, size_t count, struct events *out);
