// Hooking Python 3.12 and later.
#pragma once

#include <stdbool.h>

// With the interpreter's lock held, for every thread. False, with nothing changed, if it fails.
bool python_start_monitoring(bool is_late);
