// What the two ways of hooking Python share: from its events to the runtime's.
#pragma once

#include "lang/python/names.h"

// Set by python_calls_start(): whether any event needs more than its entry or its end.
HOOK_EXTERN bool python_needs_care;

void python_calls_start(void);
// The module has begun to load.
void python_expect_greenlets(void);

// `frame` may be NULL for the current one. `result` is NULL after an exception.
bool python_enter_carefully(PyObject *code, PyObject *frame, uintptr_t key);
void python_leave_carefully(uintptr_t key, PyObject *result);

static inline bool python_enter(PyObject *code, PyObject *frame, uintptr_t key)
{
	if (__builtin_expect(python_needs_care, false))
		return python_enter_carefully(code, frame, key);
	return method_enter(python_method_of_code(code), key);
}

static inline void python_leave(uintptr_t key, PyObject *result)
{
	if (__builtin_expect(python_needs_care, false))
		python_leave_carefully(key, result);
	else
		method_leave(key);
}

// These do nothing for what is not written in C.
void python_enter_callable(PyObject *callable);
void python_leave_callable(PyObject *callable);
