// The runtime's start and end. The library is linked with -z initfirst, so that it starts before
// every other constructor, libc's included.
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/calibrate.h"
#include "runtime/controls.h"
#include "runtime/events.h"
#include "runtime/exec.h"
#include "runtime/loader.h"
#include "runtime/modules.h"
#include "runtime/process.h"
#include "runtime/recorder.h"

static struct range find_first_stack(char **arguments)
{
	const uintptr_t largest = 1UL << 32;
	struct rlimit limit = { .rlim_cur = largest };
	uintptr_t high = (uintptr_t)arguments;

	system_call(getrlimit, RLIMIT_STACK, &limit);
	return (struct range){ high - (limit.rlim_cur < largest ? limit.rlim_cur : largest), high };
}

// glibc passes these arguments to constructors.
__attribute__((constructor)) static void start(int count, char **arguments, char **environment)
{
	// Any thread may call dlopen().
	if (system_call(gettid) == system_call(getpid))
		process.first_thread_pointer = cpu_thread_pointer();
	process.first_stack = find_first_stack(arguments);
	process.clock_gettime = loader_find_next(VDSO_PREFIX "clock_gettime");
	if (!process_join(environment))
		return;
	exec_start(environment);
	modules_start();
	calibrate();
	controls_take_signals();
}

__attribute__((destructor)) static void end(void)
{
	uint64_t mask;

	if (!process_lock(&mask))
		return;
	for (struct thread *thread = process.threads; thread; thread = thread->link) {
		if (thread->generation == process.generation)
			events_count_lost(thread, thread->top->position);
	}
	process_unlock(mask);
	recorder_tell(REQUEST_EXIT, 0);
}

// These run no destructor, and the recorder takes a process that ends unannounced for killed.
static _Noreturn void end_through(const char *name, int status)
{
	void (*real)(int) = loader_find_next(name);

	recorder_tell(REQUEST_EXIT, 0);
	if (real)
		real(status);
	for (;;)
		system_call(exit_group, status);
}

EXPORTED void _exit(int status)
{
	end_through("_exit", status);
}

EXPORTED void _Exit(int status)
{
	end_through("_Exit", status);
}
