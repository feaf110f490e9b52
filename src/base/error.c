#include "base/error.h"

#include <errno.h>
#include <string.h>

struct error *error_create(enum error_kind kind, const char *format, ...)
{
	struct error *err = xcalloc(1, sizeof(*err));

	err->kind = kind;
	err->message = FORMAT_ARGUMENTS(format);
	return err;
}

struct error *error_errno(const char *format, ...)
{
	int code = errno;
	_cleanup_free_ char *what = FORMAT_ARGUMENTS(format);

	return error_create(code == EPIPE ? ERROR_CLOSED_PIPE : ERROR_FAILED, "%s: %s", what,
			    strerror(code));
}

struct error *error_wrap(struct error *err, const char *format, ...)
{
	_cleanup_free_ char *context = FORMAT_ARGUMENTS(format);
	_cleanup_free_ char *cause = err->message;

	err->message = xasprintf("%s: %s", context, cause);
	return err;
}

struct error *(error_hint)(struct error *err, const char *format, ...)
{
	err->hints = xreallocarray(err->hints, err->hint_count + 1, sizeof(*err->hints));
	err->hints[err->hint_count++] = FORMAT_ARGUMENTS(format);
	return err;
}

struct error *error_as(enum error_kind kind, struct error *err)
{
	err->kind = kind;
	return err;
}

void error_free(struct error *err)
{
	if (!err)
		return;
	for (size_t i = 0; i < err->hint_count; i++)
		free(err->hints[i]);
	free(err->hints);
	free(err->message);
	free(err);
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_free(second);
	return first;
}
