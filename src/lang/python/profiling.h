// Hooking Python up to 3.11.
#pragma once

#include <stdbool.h>

// With the interpreter's lock held, for every thread. False, with nothing changed, if it fails.
bool python_start_profiling(bool is_late);

// The program is about to set a profiler of its own, or to take it away.
void python_yield_profiler(void);
void python_stop_profiling(void);
