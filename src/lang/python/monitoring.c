// Python 3.12 and later, through sys.monitoring. It covers every thread, and leaves
// sys.setprofile() and sys.settrace() to the program.
#include "lang/python/monitoring.h"

#include "lang/python/calls.h"

enum { METH_FASTCALL = 0x80 };
// The others are meant for debuggers, coverage, profilers and optimisers.
enum { FIRST_TOOL = 4, LAST_TOOL = 3 };

// What each callback is given.
enum { GIVEN_CODE, GIVEN_OFFSET, GIVEN_OBJECT };

static PyObject *monitoring, *disable;
static int tool; // or 0
static bool skips_library_sites;

// False if it failed.
static bool finish_call(PyObject *result)
{
	if (!result)
		python.PyErr_Clear();
	python.Py_DecRef(result);
	return result;
}

static void stop(void)
{
	int ours = tool;

	tool = 0;
	if (!ours)
		return;
	finish_call(python.PyObject_CallMethod(monitoring, "set_events", "ii", ours, 0));
	finish_call(python.PyObject_CallMethod(monitoring, "free_tool_id", "i", ours));
}

// None is immortal, so these return it with no new reference.
static PyObject *on_start(PyObject *unused, PyObject *const *given, ssize_t count)
{
	if (!python_enter(given[GIVEN_CODE], NULL, (uintptr_t)given[GIVEN_CODE]))
		stop();
	return python._Py_NoneStruct;
}

static PyObject *on_return(PyObject *unused, PyObject *const *given, ssize_t count)
{
	python_leave((uintptr_t)given[GIVEN_CODE], given[GIVEN_OBJECT]);
	return python._Py_NoneStruct;
}

static PyObject *on_unwind(PyObject *unused, PyObject *const *given, ssize_t count)
{
	python_leave((uintptr_t)given[GIVEN_CODE], NULL);
	return python._Py_NoneStruct;
}

static PyObject *on_call(PyObject *unused, PyObject *const *given, ssize_t count)
{
	// What a library calls from here would never be shown, so the call can run at full speed.
	if (skips_library_sites &&
	    method_description(python_method_of_code(given[GIVEN_CODE]))->role != METHOD_OWN) {
		python.Py_IncRef(disable);
		return disable;
	}
	python_enter_callable(given[GIVEN_OBJECT]);
	return python._Py_NoneStruct;
}

static PyObject *on_c_return(PyObject *unused, PyObject *const *given, ssize_t count)
{
	python_leave_callable(given[GIVEN_OBJECT]);
	return python._Py_NoneStruct;
}

// Each has the name of its event. Those of C functions come last.
static struct python_c_function callbacks[] = {
	{ "PY_START", on_start, METH_FASTCALL },   { "PY_RESUME", on_start, METH_FASTCALL },
	{ "PY_THROW", on_start, METH_FASTCALL },   { "PY_RETURN", on_return, METH_FASTCALL },
	{ "PY_YIELD", on_return, METH_FASTCALL },  { "PY_UNWIND", on_unwind, METH_FASTCALL },
	{ "CALL", on_call, METH_FASTCALL },	   { "C_RETURN", on_c_return, METH_FASTCALL },
	{ "C_RAISE", on_c_return, METH_FASTCALL },
};

enum { CALLBACKS = sizeof(callbacks) / sizeof(*callbacks), C_CALLBACKS = 3 };

// Gives their events, or 0.
static long register_callbacks(size_t count)
{
	PyObject *events = python_attribute(monitoring, "events");
	long all = 0;

	for (size_t i = 0; i < count; i++) {
		long event = python_number_attribute(events, callbacks[i].name);

		if (!event || !finish_call(python.PyObject_CallMethod(
				      monitoring, "register_callback", "ilN", tool, event,
				      python.PyCFunction_NewEx(&callbacks[i], NULL, NULL)))) {
			all = 0;
			break;
		}
		all |= event;
	}
	python.Py_DecRef(events);
	return all;
}

bool python_start_monitoring(bool is_late)
{
	const struct method_settings *settings = methods_settings();

	if (!monitoring) {
		monitoring = python.PySys_GetObject("monitoring");
		python.Py_IncRef(monitoring);
		disable = python_attribute(monitoring, "DISABLE");
	}
	for (int id = FIRST_TOOL; disable && !tool && id >= LAST_TOOL; id--) {
		if (finish_call(python.PyObject_CallMethod(monitoring, "use_tool_id", "is", id,
							   "callsight")))
			tool = id;
	}
	if (!tool)
		return false;
	if (is_late && skips_library_sites)
		finish_call(python.PyObject_CallMethod(monitoring, "restart_events", NULL));
	skips_library_sites = settings->library_level == LIBRARY_FIRST && !settings->has_rules;

	long events = register_callbacks(
		CALLBACKS - (settings->library_level == LIBRARY_NONE ? C_CALLBACKS : 0));

	if (events &&
	    finish_call(python.PyObject_CallMethod(monitoring, "set_events", "il", tool, events)))
		return true;
	stop();
	return false;
}
