#include "record/values/callsites.h"

#include "analysis/late_sources.h"
#include "symbols/source_lines.h"

struct callsite_module {
	struct elf_file *file;
	struct source_lines *lines;
	struct map known; // an address to its text
};

void callsites_deinit(struct callsites *callsites)
{
	array_for_each(module, &callsites->modules) {
		source_lines_free_pointer(&module->lines);
		elf_file_close_pointer(&module->file);
		map_deinit(&module->known);
	}
	array_free(&callsites->modules);
	strings_deinit(&callsites->texts);
}

const char *callsites_describe(struct callsites *callsites, uint32_t image, uint64_t return_address)
{
	uint64_t address;
	uint32_t id = pointers_locate(callsites->pointers, image, return_address, &address);

	if (!id)
		return "";
	array_extend(&callsites->modules, id + 1);

	struct callsite_module *module = &callsites->modules.items[id];
	const char *known = (const char *)map_get(&module->known, address);

	if (known)
		return known;
	if (!module->known.count &&
	    (module->file = open_same_build(&callsites->catalog->modules.items[id])))
		module->lines = source_lines_create(module->file);

	char *text = module->lines ? source_lines_describe(module->lines,
							   address - !callsites->names_return) :
				     NULL;

	text = text ?: xstrdup(pointers_name(callsites->pointers, image, return_address));
	array_push(&callsites->texts, text);
	map_set(&module->known, address, (uintptr_t)text);
	return text;
}
