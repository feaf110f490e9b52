#include "lang/python/calls.h"

#include <stdlib.h>

#include "lang/python/builtins.h"
#include "lang/python/values.h"

// The places of two functions in the table that greenlet has exported since 2.0.
enum { GREENLET_CURRENT = 4, GREENLET_IS_MAIN = 8 };

bool python_needs_care;
static bool expects_greenlets;
static void **greenlet_api;

void python_expect_greenlets(void)
{
	python_needs_care = expects_greenlets = true;
}

void python_calls_start(void)
{
	python_needs_care = methods_settings()->has_values;
	if (python_imported("greenlet"))
		python_expect_greenlets();
}

static void find_greenlets(void)
{
	PyObject *namespace = python_imported("greenlet");
	PyObject *capsule = namespace ? python.PyDict_GetItemString(namespace, "_C_API") : NULL;
	char version[16];

	if (!capsule)
		return;
	python_copy_text(python.PyDict_GetItemString(namespace, "__version__"), version,
			 sizeof(version));
	expects_greenlets = false;
	if (strtol(version, NULL, 10) < 2)
		return;
	greenlet_api = python.PyCapsule_GetPointer(capsule, "greenlet._C_API");
	if (!greenlet_api)
		python.PyErr_Clear();
}

// Its own tracing function is for each thread, and for one user: so we ask at every event.
static void follow_greenlets(void)
{
	if (expects_greenlets && !greenlet_api)
		find_greenlets();
	if (!greenlet_api || !python.Py_IsInitialized())
		return;

	PyObject *current = ((PyObject * (*)(void)) greenlet_api[GREENLET_CURRENT])();

	if (!current) {
		python.PyErr_Clear();
		return;
	}
	methods_switch_fiber(((int (*)(PyObject *))greenlet_api[GREENLET_IS_MAIN])(current) ?
				     0 :
				     (uintptr_t)current);
	python.Py_DecRef(current);
}

bool python_enter_carefully(PyObject *code, PyObject *frame, uintptr_t key)
{
	struct method *method = python_method_of_code(code);

	follow_greenlets();
	if (!methods_settings()->has_values)
		return method_enter(method, key);
	// It was named in a recording with no values.
	if (!method_description(method)->parameters)
		method = python_name_code(code);

	struct python_values values;

	python_read_arguments(&values, code, frame, method_wanted_values(method) & ~WANTS_RESULT);

	bool is_recording = method_enter_with(method, key, values.values);

	python_values_release(&values);
	return is_recording;
}

void python_leave_carefully(uintptr_t key, PyObject *result)
{
	follow_greenlets();
	if (!result || !methods_settings()->has_values || !method_wants_result(key)) {
		method_leave(key);
		return;
	}

	struct python_values values;

	python_read_result(&values, result);
	method_leave_with(key, values.values);
	python_values_release(&values);
}

void python_enter_callable(PyObject *callable)
{
	const struct python_c_function *definition = python_c_function_of(&callable);

	if (!definition)
		return;
	if (python_needs_care)
		follow_greenlets();
	method_enter(python_method_of_c_function(callable, definition), (uintptr_t)definition);
}

void python_leave_callable(PyObject *callable)
{
	const struct python_c_function *definition = python_c_function_of(&callable);

	if (definition)
		python_leave((uintptr_t)definition, NULL);
}
