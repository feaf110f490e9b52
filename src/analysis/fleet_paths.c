// Finding the traces that the paths of a command line stand for.
#include <dirent.h>
#include <fnmatch.h>

#include "analysis/fleet.h"
#include "base/file.h"
#include "base/log.h"

static bool opens_as_trace(const char *path)
{
	return is_trace(path) || is_uftrace_directory(path);
}

bool fleet_list_traces(const char *path, struct strings *paths)
{
	struct dirent **entries = NULL;
	int count = opens_as_trace(path) ? 0 : scandir(path, &entries, NULL, versionsort);
	size_t before = paths->count;

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		_cleanup_free_ char *inner =
			xasprintf("%s%s%s", path, *path_name(path) ? "/" : "", name);

		if (*name != '.' && fnmatch("*.old", name, 0) != 0 &&
		    fnmatch(SNAPSHOT_PREFIX "[0-9]*", name, 0) != 0 && opens_as_trace(inner))
			array_push(paths, take_ptr(inner));
		free(entries[i]);
	}
	free(entries);
	if (paths->count > before)
		return true;
	array_push(paths, xstrdup(path));
	return false;
}

void fleet_find_traces(const char *const *given, size_t count, struct strings *paths)
{
	_cleanup_strings_ struct strings found = {}, keys = {};
	_cleanup_map_ struct map seen = {};

	for (size_t i = 0; i < count; i++) {
		size_t before = found.count;

		if (fleet_list_traces(given[i], &found))
			log_note("reading the %zu trace%s in %s", found.count - before,
				 found.count - before == 1 ? "" : "s", given[i]);
	}
	array_for_each(path, &found) {
		char *key = realpath(*path, NULL) ?: xstrdup(*path);

		array_push(&keys, key);
		if (map_get_text(&seen, key)) {
			log_note("%s is named twice, and counts once", *path);
			continue;
		}
		map_set_text(&seen, key, 1);
		array_push(paths, take_ptr(*path));
	}
}
