// Functions of other libraries that the runtime replaces, apart from those that run programs.
#include <dlfcn.h>
#include <execinfo.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/gmon.h>

#include "abi/sanitizers.h"
#include "runtime/loader.h"
#include "runtime/modules.h"
#include "runtime/thread.h"

EXPORTED const char *__asan_default_options(void);
EXPORTED const char *__lsan_default_options(void);

// gprof's own profiler would start a timer, and leave a gmon.out behind.
EXPORTED void __monstartup(unsigned long low, unsigned long high)
{
}

EXPORTED void _mcleanup(void)
{
}

// The recorder says the same in ASAN_OPTIONS for the program that it starts.
const char *__asan_default_options(void)
{
	return ASAN_SETTINGS;
}

const char *__lsan_default_options(void)
{
	return LSAN_SETTINGS;
}

EXPORTED int dlclose(void *library)
{
	int result = ((typeof(dlclose) *)loader_find_next("dlclose"))(library);

	modules_closed();
	return result;
}

EXPORTED int clone(int (*start)(void *), void *stack, int flags, void *argument, ...)
{
	typeof(clone) *real = loader_find_next("clone");
	va_list rest;

	va_start(rest, argument);

	pid_t *parent_tid = va_arg(rest, pid_t *);
	void *thread_pointer = va_arg(rest, void *);
	pid_t *child_tid = va_arg(rest, pid_t *);

	va_end(rest);

	struct thread *before = (flags & CLONE_VM) && !(flags & CLONE_SETTLS) ? thread_share() :
										NULL;
	int pid = real(start, stack, flags, argument, parent_tid, thread_pointer, child_tid);

	if (before && (pid < 0 || (flags & CLONE_VFORK)))
		current_thread = before;
	return pid;
}

// Leaves out the trampoline, which unwinders list as a frame of its own, and this function.
EXPORTED int backtrace(void **addresses, int capacity)
{
	int (*real)(void **, int) = loader_find_next("backtrace");
	void *few[256];
	size_t room = capacity > 0 ? 2 * (size_t)capacity + 2 : 0;
	void **all = room > sizeof(few) / sizeof(*few) ? map_memory(room * sizeof(*all)) : few;
	int kept = 0;

	if (!real || !all || room > INT32_MAX)
		return 0;

	int count = real(all, (int)room), first = 0;

	// A sanitizer's wrapper may come before our own frame.
	while (first < count && all[first] != __builtin_return_address(0))
		first++;
	for (int i = first < count ? first : 1; i < count && kept < capacity; i++) {
		if (all[i] != return_trampoline)
			addresses[kept++] = all[i];
	}
	if (all != few)
		system_call(munmap, all, room * sizeof(*all));
	return kept;
}
