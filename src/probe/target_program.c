// A target that is not running: for `doctor PROGRAM`.
#include "base/file.h"
#include "base/text.h"
#include "probe/target.h"
#include "symbols/libraries.h"

static void add_file(struct target *target, const char *path)
{
	char *real = realpath(path, NULL);

	if (real)
		array_push(&target->files, (struct target_file){ .path = real,
								 .is_program = !target->files.count,
								 .fd = -1 });
}

struct error *target_init_program(struct target *target, const char *path)
{
	_cleanup_strings_ struct strings libraries = {};

	*target = (struct target){ .name = xstrdup(path) };
	add_file(target, path);
	if (!target->files.count)
		return error_errno("cannot find %s", path);
	TRY(target_open_file(target, target->files.items));

	const char *real = target->files.items->path;

	list_libraries(target->files.items->elf, real, &libraries);
	array_for_each(library, &libraries)
		add_file(target, *library);

	// Java's launcher loads its machine later.
	_cleanup_free_ char *directory = path_directory(real);
	_cleanup_free_ char *machine = xasprintf("%s../lib/server/libjvm.so", directory);

	if (text_equal(path_name(real), "java"))
		add_file(target, machine);
	return NULL;
}
