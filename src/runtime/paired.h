// The hooks of -finstrument-functions, which come in pairs and so need no return trampoline.
#pragma once

#include "runtime/state.h"

EXPORTED void __cyg_profile_func_enter(void *function, void *caller);
EXPORTED void __cyg_profile_func_exit(void *function, void *caller);
