// The modules that the loader has mapped, and the hooks in them.
#pragma once

#include "runtime/state.h"

// Applies a plan to each module, and to each that is loaded from now on, before any of its code
// has run.
void modules_start(void);

// After a dlclose(). Where the loader could not be hooked, nothing else says that a module is gone.
void modules_closed(void);

// False for code that a virtual machine made, and when in doubt. Needs no lock.
bool modules_hold_compiled_code(uintptr_t address);

// Asks the recorder which function holds `address`. Needs the lock.
bool modules_identify(uintptr_t address, struct plan_site *site);
