#include "record/plan/providers.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

void providers_deinit(struct providers *providers)
{
	array_for_each(definitions, &providers->modules)
		array_free(definitions);
	array_free(&providers->modules);
}

static uint64_t hash_name(const char *name)
{
	return XXH3_64bits(name, strlen(name));
}

static void add_definition(void *definitions, const char *name)
{
	array_push((struct definitions *)definitions, hash_name(name));
}

void providers_add_module(struct providers *providers, uint32_t module, const struct elf_file *file)
{
	array_extend(&providers->modules, module + 1);
	elf_file_list_exports(file, add_definition, &providers->modules.items[module]);
}

void providers_resolve(const struct providers *providers, struct trace_writer *writer,
		       uint32_t module, uint32_t image)
{
	const struct catalog *catalog = trace_writer_catalog(writer);
	_cleanup_map_ struct map found = {}; // a name's hash, to a module plus one
	ARRAY(uint32_t) calls = {};

	array_for_each(function, &catalog->functions) {
		if (function->module == module && function->kind == FUNCTION_LIBRARY_CALL &&
		    !function->provider) {
			array_push(&calls, function - catalog->functions.items);
			map_set(&found, hash_name(function->name), 1);
		}
	}
	for (size_t id = 1; calls.count && id < providers->modules.count; id++) {
		if (!catalog_is_loaded(catalog, image, id))
			continue;
		array_for_each(hash, &providers->modules.items[id]) {
			if (map_get(&found, *hash) == 1)
				map_set(&found, *hash, id + 1);
		}
	}
	array_for_each(call, &calls) {
		uint32_t provider =
			map_get(&found, hash_name(catalog->functions.items[*call].name)) - 1;

		if (provider)
			trace_writer_set_provider(writer, *call, provider);
	}
	array_free(&calls);
}
