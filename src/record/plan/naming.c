#include "record/plan/naming.h"

#include "symbols/debug_file.h"
#include "symbols/sites.h"

void naming_deinit(struct naming *naming)
{
	source_lines_free_pointer(&naming->lines);
	elf_file_close_pointer(&naming->file);
	*naming = (struct naming){ naming->outside, naming->wants_lines };
}

struct source_lines *naming_read(struct naming *naming, struct elf_file *file, const char *path)
{
	debug_file_read_functions(file);
	outside_symbols_name_file(naming->outside, file, path);
	return naming->wants_lines ? source_lines_create(file) : NULL;
}

static void open_module(struct naming *naming, uint32_t module, const char *location,
			const char *path)
{
	naming_deinit(naming);
	naming->module = module;
	if (!module)
		return;
	// The location may lead through a process that has ended.
	error_free(elf_file_open(location, &naming->file));
	if (!naming->file)
		error_free(elf_file_open(path, &naming->file));
	if (naming->file)
		naming->lines = naming_read(naming, naming->file, path);
}

struct symbol naming_find(struct naming *naming, uint32_t module, const char *location,
			  const char *path, uint64_t address)
{
	struct symbol unnamed = { .address = address };

	if (naming->module != module)
		open_module(naming, module, location, path);
	if (!naming->file)
		return unnamed;

	// In a program that is not position-independent, a PLT entry stands for its function.
	const struct import *import = find_plt_import(naming->file, address);
	const struct symbol *symbol = elf_file_function_at(naming->file, address);

	if (import)
		return (struct symbol){ .address = address + 1, .name = import->name };
	return symbol ? *symbol : unnamed;
}
