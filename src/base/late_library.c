#include "base/late_library.h"

#include <dlfcn.h>
#include <string.h>

struct error *late_library_open(const char *file, void **ret)
{
	*ret = dlopen(file, RTLD_LAZY | RTLD_GLOBAL);
	return *ret ? NULL : error_new("%s", dlerror());
}

struct error *late_library_bind(void *library, const char *names, void *pointers)
{
	for (void **pointer = pointers; *names; names += strlen(names) + 1, pointer++) {
		*pointer = dlsym(library, names);
		if (!*pointer)
			return error_new("%s", dlerror());
	}
	return NULL;
}
