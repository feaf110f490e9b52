// The methods that stand for Python's functions in C. The names are uftrace's.
#pragma once

#include "lang/python/api.h"

// The definition of a built-in function or method, or NULL for anything else that can be called.
const struct python_c_function *python_c_function_of(PyObject **callable);
struct method *python_method_of_c_function(PyObject *callable,
					   const struct python_c_function *definition);
