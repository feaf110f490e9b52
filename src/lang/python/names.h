// The methods that stand for Python's code objects. The names are uftrace's.
#pragma once

#include "lang/python/api.h"

// The low bits of our slot in a code object, before that has run. The rest is the method whose
// code defines it.
enum { DEFINED_IN_BODY = 1, DEFINED_IN_FUNCTION = 3 };

// The code must be that of the current frame.
struct method *python_name_code(PyObject *code);

static inline struct method *python_method_of_code(PyObject *code)
{
	void *known = NULL;

	python.get_extra(code, python.extra, &known);
	return known && !((uintptr_t)known & DEFINED_IN_BODY) ? known : python_name_code(code);
}
