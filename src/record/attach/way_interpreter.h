// Into Python and Ruby: ptrace has the process load the library of hooks, and switch its own on.
#pragma once

#include "record/attach/visit.h"

extern const struct way_in python_way, ruby_way;
