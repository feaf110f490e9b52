#include "record/net/names.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "record/directory.h"
#include "record/net/options.h"

// Leaves room for a number, within NAME_MAX.
enum { MOST_NAME_BYTES = 200 };

char *name_make_safe(const char *path)
{
	_cleanup_free_ char *trimmed = directory_trim(path);
	const char *start = path_name(trimmed);
	size_t size = strnlen(start, MOST_NAME_BYTES);
	char *name = size ? xstrndup(start, size) : xstrdup("_");

	for (size_t i = 0, length; i < size; i += MAX(length, 1)) {
		unsigned char byte = name[i];

		length = text_character_length(name + i, size - i);
		if (length <= 1 && !(length && isalnum(byte)) && !(i && strchr(".-+", byte)))
			name[i] = '_';
	}
	return name;
}

char *name_make_directory(int parent, const char *name)
{
	for (unsigned number = 0;; number++) {
		char *candidate = number ? xasprintf("%s.%u", name, number) : xstrdup(name);

		if (mkdirat(parent, candidate, 0700) == 0)
			return candidate;
		free(candidate);
		if (errno != EEXIST)
			return NULL;
	}
}

struct error *name_make_room_for_rest(const char *trace, char **ret)
{
	const char *temporary = getenv("TMPDIR") ?: "";
	_cleanup_free_ char *path = directory_trim(trace), *name = name_make_safe(trace);
	_cleanup_free_ char *beside = xasprintf("%s" UNSENT_SUFFIX, path);
	_cleanup_free_ char *elsewhere =
		xasprintf("%s/%s" UNSENT_SUFFIX, *temporary ? temporary : "/var/tmp", name);
	_cleanup_free_ char *made = name_make_directory(AT_FDCWD, beside) ?:
					    name_make_directory(AT_FDCWD, elsewhere);

	if (!made)
		return error_errno("cannot create %s, nor %s", beside, elsewhere);
	*ret = realpath(made, NULL) ?: take_ptr(made);
	return NULL;
}
