// Tcl's allocations.
#pragma once

#include <stdbool.h>

// Once Tcl has started. False if this Tcl's allocator cannot be followed.
bool tcl_objects_start(void);
// Before a call begins or ends, so that each value is noted inside the call that made it.
void tcl_objects_flush(void);
