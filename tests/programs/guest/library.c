// A library whose inner function is named by -DINNER.
#include "sample.h"

#include <dlfcn.h>

static __thread volatile int calls;

TRACED int INNER(int value)
{
	return value * (int)sizeof(__func__) + calls++ + (getppid() < 0);
}

TRACED int library_entry(int value)
{
	return INNER(value) + 1;
}

TRACED void *library_open(const char *name)
{
	void *library = dlopen(name, RTLD_NOW);

	STAY();
	return library;
}

__attribute__((constructor, noinline)) static void library_start(void)
{
	calls = 0;
}

__attribute__((destructor, noinline)) static void library_end(void)
{
	calls = 0;
}
