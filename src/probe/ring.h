// Reads the events of the BPF program, in the order in which they happened.
#pragma once

#include "probe/session.h"

struct probe_ring {
	struct probe_session *session;
	uint64_t *consumed;
	const uint64_t *produced; // the data begins on the page after it
	size_t mapped;
	uint64_t time; // of the last event
	uint64_t placed_losses; // those that an event has told of
};

// Call probe_ring_deinit() after an error too.
struct error *probe_ring_init(struct probe_ring *ring, struct probe_session *session);
void probe_ring_deinit(struct probe_ring *ring);
#define _cleanup_probe_ring_ _cleanup_(probe_ring_deinit)

struct flow_sink {
	void (*take)(void *context, const struct flow_event *event);
	// Called whenever the ring has been read. Returns false to stop.
	bool (*flush)(void *context);
	void *context;
};

// Passes events on until the session is to end, or `deadline`; then stops it, and passes the rest.
void probe_ring_follow(struct probe_ring *ring, const struct flow_sink *sink, uint64_t deadline);

uint64_t probe_ring_losses(const struct probe_ring *ring);
