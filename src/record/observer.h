// Follows a recording as it goes, on the recorder's one thread. Any callback may be NULL, so a
// zeroed one sees nothing. The catalog grows between calls, and is gone after `finish`.
#pragma once

#include "base/units.h"
#include "trace/catalog.h"
#include "trace/event.h"

// How often a recorder writes out what it has so far, and looks for threads that have ended.
#define RECORDER_TICK (50 * NS_PER_MS)

struct trace_observer {
	// A stream's next events, after the filters. Streams come in no order among themselves.
	void (*see)(void *context, const struct catalog *catalog, uint32_t stream,
		    const struct event *events, size_t count);
	void *context;
	// Before any event. `pid` is the program's.
	void (*begin)(void *context, const struct catalog *catalog, pid_t pid);
	// At each tick, when what happened before `time` has been seen. False ends the recording,
	// and leaves the program running.
	bool (*tick)(void *context, const struct catalog *catalog, uint64_t time);
	// The stream's calls have all been closed, and it has no more events.
	void (*end_stream)(void *context, const struct catalog *catalog, uint32_t stream);
	// A process has died inside calls, and its streams have ended. The recording may go on.
	void (*crash)(void *context, const struct catalog *catalog, pid_t pid, uint64_t time);
	// After the last stream's end, with every property set.
	void (*finish)(void *context, const struct catalog *catalog);
	const struct trace_observer *next; // another that follows the same recording, or NULL
};

// Calls `callback` of every observer in the chain that has one.
#define observers_call(first, callback, ...)                                                   \
	do {                                                                                   \
		for (const struct trace_observer *each_ = (first); each_; each_ = each_->next) \
			if (each_->callback)                                                   \
				each_->callback(each_->context, __VA_ARGS__);                  \
	} while (0)

// False if any of them wants the recording to end.
static inline bool observers_tick(const struct trace_observer *observer,
				  const struct catalog *catalog, uint64_t time)
{
	bool go_on = true;

	for (; observer; observer = observer->next)
		go_on &= !observer->tick || observer->tick(observer->context, catalog, time);
	return go_on;
}

static inline bool observers_see_events(const struct trace_observer *observer)
{
	while (observer && !observer->see)
		observer = observer->next;
	return observer;
}
