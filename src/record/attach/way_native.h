// Into native code: ptrace puts the runtime there, and that patches the code.
#pragma once

#include "record/attach/visit.h"

extern const struct way_in native_way;
