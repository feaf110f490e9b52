#include "base/common.h"

#include <stdio.h>
#include <string.h>

void *must_have_memory(void *allocation)
{
	if (!allocation) {
		fputs("callsight: out of memory\n", stderr);
		_exit(1);
	}
	return allocation;
}

void *xcalloc(size_t count, size_t size)
{
	return must_have_memory(calloc(MAX(count, 1), size));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return must_have_memory(reallocarray(old, MAX(count, 1), size));
}

char *xstrdup(const char *text)
{
	return must_have_memory(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return must_have_memory(strndup(text, length));
}

char *xvasprintf(const char *format, va_list arguments)
{
	char *text;

	return must_have_memory(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	return FORMAT_ARGUMENTS(format);
}
