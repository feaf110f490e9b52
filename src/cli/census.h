// calls, flow and objnew from events, where there are no probes.
#pragma once

#include "cli/settings.h"

// Of a command, or of a process by its hooks. The recording is not kept. `interval` may be 0.
struct error *census_of_recording(struct settings *settings, uint64_t interval, int *status);

// Of the trace of -d.
struct error *census_of_trace(struct settings *settings);
