// A program's own hooks for -finstrument-functions.
#include "sample.h"

UNTRACED void __cyg_profile_func_enter(void *function, void *caller)
{
	puts("entered");
}

UNTRACED void __cyg_profile_func_exit(void *function, void *caller)
{
	puts("left");
}
