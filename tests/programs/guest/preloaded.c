// A user's own LD_PRELOAD library, which wraps a function of libc and one that we wrap too.
#include "sample.h"

#include <dlfcn.h>

int rand(void)
{
	return ((int (*)(void))dlsym(RTLD_NEXT, "rand"))() + 1;
}

int execve(const char *path, char *const words[], char *const environment[])
{
	puts("wrapped execve");
	return ((typeof(execve) *)dlsym(RTLD_NEXT, "execve"))(path, words, environment);
}
