// What --host adds to `record`.
#pragma once

#include "cli/settings.h"

// A zeroed one is ready.
struct delivery {
	struct sender *sender;
	struct uftrace_sender *uftrace_sender;
	struct trace_observer other_observer;
};

// With --host, connects, and changes the options so that the trace goes there.
struct error *delivery_begin(struct delivery *delivery, const struct settings *settings,
			     struct record_options *options);
// After the recording. If the trace did not all arrive, says so, and marks the result.
void delivery_finish(struct delivery *delivery, struct record_result *result);
void delivery_deinit(struct delivery *delivery);

// --send.
struct error *send_stored_trace(const struct settings *settings);
