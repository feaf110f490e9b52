// Sees each stream's events as they are written to the trace. A zeroed one sees nothing.
#pragma once

#include "trace/catalog.h"
#include "trace/event.h"

struct trace_observer {
	void (*see)(void *context, const struct catalog *catalog, uint32_t stream,
		    const struct event *events, size_t count);
	void *context;
};
