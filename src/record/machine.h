// Facts about the machine, as `info` prints them.
#pragma once

// Calls `take` for each fact, with its key in the trace.
void machine_describe(void (*take)(void *context, const char *key, const char *value),
		      void *context);
