#include "probe/syscalls.h"

// Written at build time, from the kernel's headers.
extern const char *const syscall_names_32[], *const syscall_names_64[];
extern const size_t syscall_count_32, syscall_count_64;

// Calls from here on have one number on every CPU. They are listed since kernels outrun headers.
enum { FIRST_RECENT = 451 };

static const char *const recent_names[] = {
	"cachestat",	     "fchmodat2",	  "map_shadow_stack", "futex_wake",
	"futex_wait",	     "futex_requeue",	  "statmount",	      "listmount",
	"lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
	"setxattrat",	     "getxattrat",	  "listxattrat",      "removexattrat",
	"open_tree_attr",    "file_getattr",	  "file_setattr",
};

char *syscall_name(int32_t number, bool is_32_bit)
{
	const char *const *names = is_32_bit ? syscall_names_32 : syscall_names_64;
	size_t count = is_32_bit ? syscall_count_32 : syscall_count_64;
	size_t index = (uint32_t)number;

	if (index < count && names[index])
		return xstrdup(names[index]);
	if (index - FIRST_RECENT < ARRAY_SIZE(recent_names))
		return xstrdup(recent_names[index - FIRST_RECENT]);
	return xasprintf("syscall_%d", number);
}
