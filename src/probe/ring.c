// libbpf's reader maps the data twice over, and all of it counts as resident. Events are small, so
// one page of the second copy is enough for the one that wraps.
#include "probe/ring.h"

#include <linux/bpf.h>
#include <sys/mman.h>

#include "base/units.h"

#define POLL_TIME (5 * NS_PER_MS)

// Between two looks at signals and the clock.
enum { BATCH_EVENTS = 8192 };

struct error *probe_ring_init(struct probe_ring *ring, struct probe_session *session)
{
	size_t page = getpagesize();
	int fd = session->program.ring;

	*ring = (struct probe_ring){ session, .mapped = session->request.ring_size + 2 * page };

	void *consumed = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	void *produced = mmap(NULL, ring->mapped, PROT_READ, MAP_SHARED, fd, (off_t)page);

	ring->consumed = consumed == MAP_FAILED ? NULL : consumed;
	ring->produced = produced == MAP_FAILED ? NULL : produced;
	return ring->consumed && ring->produced ? NULL :
						  error_errno("cannot map the ring of events");
}

void probe_ring_deinit(struct probe_ring *ring)
{
	if (ring->consumed)
		munmap(ring->consumed, getpagesize());
	if (ring->produced)
		munmap((void *)ring->produced, ring->mapped);
}

// Returns whether it took a whole batch, so that more may be waiting.
static bool take_batch(struct probe_ring *ring, const struct flow_sink *sink)
{
	const char *data = (const char *)ring->produced + getpagesize();
	uint64_t at = *ring->consumed, end = __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE);
	size_t taken = 0;

	for (; at < end && taken < BATCH_EVENTS; taken++) {
		const char *record = data + (at & (ring->session->request.ring_size - 1));
		struct flow_event event;

		if (__atomic_load_n((const uint32_t *)record, __ATOMIC_ACQUIRE) &
		    BPF_RINGBUF_BUSY_BIT)
			break;
		memcpy(&event, record + BPF_RINGBUF_HDR_SZ, sizeof(event));
		at += BPF_RINGBUF_HDR_SZ + sizeof(event);
		// Another CPU can get in between an event's clock and its place in the ring. The
		// thread was still at its probe then, so the later time is as true.
		event.time = ring->time = MAX(event.time, MAX(ring->time, ring->session->started));
		ring->placed_losses += event.lost;
		sink->take(sink->context, &event);
	}
	__atomic_store_n(ring->consumed, at, __ATOMIC_RELEASE);
	return taken == BATCH_EVENTS;
}

void probe_ring_follow(struct probe_ring *ring, const struct flow_sink *sink, uint64_t deadline)
{
	for (bool goes_on = true; goes_on;) {
		bool is_behind = take_batch(ring, sink);
		uint64_t now = clock_now(CLOCK_MONOTONIC);

		goes_on = sink->flush(sink->context) && now < deadline &&
			  probe_session_wait(ring->session,
					     is_behind ? 0 : MIN(now + POLL_TIME, deadline));
	}
	probe_session_stop(ring->session);
	while (take_batch(ring, sink)) {
	}
	sink->flush(sink->context);
}

uint64_t probe_ring_losses(const struct probe_ring *ring)
{
	return ring->session->program.status->shortfalls[SHORT_LOST];
}
