// Python 3.9 to 3.11, through each thread's profile function. A hook on frame evaluation would be
// cheaper, but it makes Python recurse in C, and overflow the stack where it otherwise would not.
//
// Nothing official sets that function for a thread that is yet to run. These versions no longer
// change, so we write it into the thread's state ourselves.
#include "lang/python/profiling.h"

#include <errno.h>
#include <pthread.h>

#include "lang/python/calls.h"

enum { ON_CALL = 0, ON_RETURN = 3, ON_C_CALL = 4, ON_C_EXCEPTION = 5, ON_C_RETURN = 6 };

// Words of a PyThreadState, before 3.11 and in it.
enum { STATE_INTERPRETER = 2, STATE_SWITCH = 6, STATE_PROFILER = 7, LATER_BY = 1 };

static void *_Atomic interpreter; // the one that is profiled, or NULL
static bool polls_threads;

static python_profiler on_event;

static python_profiler **profiler_of(void *state)
{
	return (python_profiler **)state + STATE_PROFILER + (python.minor == 11 ? LATER_BY : 0);
}

static void adopt(void *state)
{
	void **words = state;

	if (*profiler_of(state) || words[STATE_INTERPRETER] != interpreter)
		return;
	*profiler_of(state) = on_event;
	// `use_tracing` moved into the thread's current C frame in 3.10, and became a mask in 3.11.
	if (python.minor == 9)
		*(int *)&words[STATE_SWITCH] = 1;
	else if (python.minor == 10)
		*(int *)words[STATE_SWITCH] = 1;
	else
		*(uint8_t *)words[STATE_SWITCH + LATER_BY] = UINT8_MAX;
}

static int adopt_all(void *unused)
{
	for (void *state = interpreter ? python.PyInterpreterState_ThreadHead(interpreter) : NULL;
	     state; state = python.PyThreadState_Next(state))
		adopt(state);
	return 0;
}

// A thread registers its state here before it runs any Python, whoever has started it.
HOOK_EXPORT int pthread_setspecific(pthread_key_t key, const void *value)
{
	static void *_Atomic known;
	typeof(pthread_setspecific) *real = hook_find_real(&known, "pthread_setspecific");
	int failure = real ? real(key, value) : EINVAL;

	if (interpreter && value && value == python.PyGILState_GetThisThreadState())
		adopt((void *)value);
	return failure;
}

// Loaded late, we replace no function. But a new thread's state heads the list by the time that
// the call which started it returns.
static void poll_threads(void)
{
	void *newest = interpreter ? python.PyInterpreterState_ThreadHead(interpreter) : NULL;

	if (newest && !*profiler_of(newest))
		adopt_all(NULL);
}

static int on_event(PyObject *unused, PyObject *frame, int what, PyObject *argument)
{
	if (what == ON_CALL) {
		PyObject *code = python.PyFrame_GetCode(frame);

		// The interpreter then turns tracing off, or leaves it on for a debugger.
		if (!python_enter(code, frame, (uintptr_t)frame)) {
			interpreter = NULL;
			*profiler_of(python.PyThreadState_Get()) = NULL;
		}
		python.Py_DecRef(code);
	} else if (what == ON_RETURN) {
		python_leave((uintptr_t)frame, argument);
	} else if (what == ON_C_CALL) {
		python_enter_callable(argument);
	} else if (what == ON_C_RETURN || what == ON_C_EXCEPTION) {
		python_leave_callable(argument);
		if (polls_threads)
			poll_threads();
	}
	return 0;
}

bool python_start_profiling(bool is_late)
{
	void *state = python.PyThreadState_Get();

	// The official way, once, shows that the field is where we think.
	if (!*profiler_of(state)) {
		python.PyEval_SetProfile(on_event, NULL);
		if (*profiler_of(state) != on_event) {
			python.PyEval_SetProfile(NULL, NULL);
			return false;
		}
	}
	polls_threads = is_late;
	interpreter = python.PyInterpreterState_Get();
	adopt_all(NULL);
	return true;
}

void python_yield_profiler(void)
{
	if (!interpreter)
		return;
	if (*profiler_of(python.PyThreadState_Get()) == on_event) {
		methods_lose_track();
		hook_tell(
			LANGUAGE_PYTHON, HOOK_WARNS,
			"the program sets a profiler of its own, and calls are not recorded while it does\n"
			"Python 3.12 and later can serve both");
	}
	python.Py_AddPendingCall(adopt_all, NULL);
}

void python_stop_profiling(void)
{
	interpreter = NULL;
}
