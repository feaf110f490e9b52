#include "analysis/late_sources.h"

#include "base/text.h"
#include "symbols/source_lines.h"

struct elf_file *open_same_build(const struct module *module)
{
	_cleanup_elf_file_ struct elf_file *file = NULL;

	error_free(elf_file_open(module->path, &file));
	return file && text_equal(file->build_id, module->build_id) ? take_ptr(file) : NULL;
}

static bool has_code(const struct function *function)
{
	return function->kind == FUNCTION_NATIVE || function->kind == FUNCTION_PAIRED;
}

static void read_module(struct catalog *catalog, size_t id)
{
	const struct module *module = &catalog->modules.items[id];
	// Without a build id, the file may have been rebuilt since.
	_cleanup_elf_file_ struct elf_file *file = *module->build_id ? open_same_build(module) :
								       NULL;

	if (!file)
		return;

	_cleanup_source_lines_ struct source_lines *lines = source_lines_create(file);

	array_for_each(function, &catalog->functions) {
		if (function->module != id || !has_code(function))
			continue;

		struct source_line found = source_lines_of_function(lines, function->address);

		if (found.path)
			function->source =
				(struct declaration){ xstrdup(found.path), found.base, found.line };
	}
}

void find_late_sources(struct catalog *catalog)
{
	enum { HAS_CODE = 1, HAS_SOURCE = 2 };
	_cleanup_free_ uint8_t *states = xcalloc(catalog->modules.count, sizeof(*states));

	array_for_each(function, &catalog->functions)
		states[function->module] |= (has_code(function) ? HAS_CODE : 0) |
					    (function->source.path ? HAS_SOURCE : 0);
	for (size_t id = 1; id < catalog->modules.count; id++) {
		if (states[id] == HAS_CODE)
			read_module(catalog, id);
	}
}
