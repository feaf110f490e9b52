// The arguments and results of common functions of the C and C++ libraries, for programs that have
// no debug information for them.
#pragma once

#include "symbols/data_type.h"

// False if the table lacks the function. Free the signature's array of parameters.
bool library_signature(const char *name, struct signature *signature);

// The constants of one of the table's types, such as `signal` or `open_flags`, or NULL.
const struct data_type *library_find_enum(const char *name);
