// Arguments and results, read as they are.
#pragma once

#include "lang/tcl/api.h"
#include "runtime/methods.h"

// Changes no value's representation.
struct simple_value values_read(const Tcl_Obj *value);
