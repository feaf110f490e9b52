// When to hook Python. Under launch, an audit hook hears that the interpreter has set itself up and
// is about to run the user's code. Later, a thread of ours waits for the interpreter's lock.
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lang/own_code.h"
#include "lang/python/calls.h"
#include "lang/python/monitoring.h"
#include "lang/python/profiling.h"

static bool has_extra, is_started;

static void install(const char *script, bool is_late)
{
	own_code_start(script);
	if (!has_extra)
		python.extra = python.request_extra(NULL);
	has_extra = python.extra >= 0;
	python_calls_start();
	if (has_extra &&
	    (python.minor >= 12 ? python_start_monitoring : python_start_profiling)(is_late))
		hook_tell(LANGUAGE_PYTHON, HOOK_STARTED, "Python %s", python.version);
	else
		hook_tell(LANGUAGE_PYTHON, HOOK_REFUSES,
			  "Python %s has no room for our hook\nrun it with no other profiler",
			  python.version);
}

// A program that embeds Python announces no script.
static bool is_time_to_start(const char *event)
{
	if (!python.Py_IsInitialized() ||
	    python.PyInterpreterState_Get() != python.PyInterpreterState_Main())
		return false;
	return strncmp(event, "cpython.run_", strlen("cpython.run_")) == 0 ||
	       !strstr(program_invocation_short_name, "python");
}

// A directory or a zip archive is run as the module __main__, and heads the search path.
static bool find_script(const char *event, PyObject *arguments, char *script, size_t size)
{
	bool is_file = strcmp(event, "cpython.run_file") == 0;

	if ((!is_file && strcmp(event, "cpython.run_module") != 0) ||
	    !python_copy_text(python.PyTuple_GetItem(arguments, 0), script, size))
		return false;
	if (is_file || strcmp(script, "__main__") != 0)
		return is_file;

	PyObject *path = python.PySys_GetObject("path");
	PyObject *first = path ? python.PyList_GetItem(path, 0) : NULL;

	if (!first)
		python.PyErr_Clear();
	if (!python_copy_text(first, script, size))
		return false;
	snprintf(script + strlen(script), size - strlen(script), "/__main__.py");
	return true;
}

static int on_audit(const char *event, PyObject *arguments, void *unused)
{
	if (!is_started && is_time_to_start(event)) {
		char script[PATH_MAX];

		is_started = true;
		install(find_script(event, arguments, script, sizeof(script)) ? script : NULL,
			false);
	} else if (strcmp(event, "sys.setprofile") == 0) {
		python_yield_profiler();
	} else if (strcmp(event, "cpython._PySys_ClearAuditHooks") == 0) {
		python_stop_profiling();
	}
	return 0;
}

static void start(void)
{
	if (!python_find())
		return;
	// Only the allocator is watched, then.
	if (!methods_settings()->calls)
		hook_tell(LANGUAGE_PYTHON, HOOK_STARTED, "Python %s", python.version);
	else
		python.PySys_AddAuditHook(on_audit, NULL);
}

static void *install_late(void *unused)
{
	// The process may have only just begun.
	for (; !python.Py_IsInitialized(); usleep(2000)) {
		if (!methods_want(LANGUAGE_PYTHON))
			return NULL;
	}

	int state = python.PyGILState_Ensure();
	PyObject *main = python_imported("__main__");
	char script[PATH_MAX];
	bool has_script =
		python_copy_text(main ? python.PyDict_GetItemString(main, "__file__") : NULL,
				 script, sizeof(script));

	install(has_script ? script : NULL, true);
	python.PyGILState_Release(state);
	return NULL;
}

// A pending call would wait for the main thread, which may be asleep for good.
static void start_late(void)
{
	pthread_t thread;
	sigset_t all, before;

	if (!python_find())
		return;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&thread, NULL, install_late, NULL) == 0)
		pthread_detach(thread);
	else
		hook_tell(LANGUAGE_PYTHON, HOOK_REFUSES,
			  "Python %s can have no more threads\ntry again", python.version);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

const struct language_hook python_hook = { LANGUAGE_PYTHON, start, start_late };
