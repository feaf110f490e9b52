#include "record/values/pointers.h"

#include <inttypes.h>

// The number of an image comes from the traced program.
enum { MOST_IMAGES = 1 << 22 };

struct named_module {
	struct objects objects;
	char **names; // demangled as needed
	uint64_t start, end;
};

struct mapping {
	uint64_t start, size, bias;
	uint32_t module;
};

struct image_mappings {
	ARRAY_FIELDS(struct mapping);
};

void pointers_deinit(struct pointers *pointers)
{
	array_for_each(module, &pointers->modules) {
		for (size_t i = 0; i < module->objects.count; i++)
			free(module->names[i]);
		free(module->names);
		objects_deinit(&module->objects);
	}
	array_for_each(image, &pointers->images)
		array_free(image);
	array_free(&pointers->modules);
	array_free(&pointers->images);
	free(pointers->last);
}

void pointers_add_module(struct pointers *pointers, uint32_t id, struct elf_file *file)
{
	array_extend(&pointers->modules, id + 1);

	struct named_module *module = &pointers->modules.items[id];

	objects_read(&module->objects, file);
	module->names = xcalloc(module->objects.count + 1, sizeof(*module->names));
	module->start = file->start;
	module->end = file->end;
}

const struct objects *pointers_objects(const struct pointers *pointers, uint32_t id)
{
	return &pointers->modules.items[id].objects;
}

void pointers_add_mapping(struct pointers *pointers, uint32_t image, uint32_t id, uint64_t bias)
{
	if (image >= MOST_IMAGES)
		return;
	array_extend(&pointers->images, image + 1);

	const struct named_module *module = &pointers->modules.items[id];
	struct mapping added = { bias + module->start, module->end - module->start, bias, id };
	struct image_mappings *mappings = &pointers->images.items[image];
	size_t kept = 0;

	// What was there before has been unloaded.
	array_for_each(mapping, mappings) {
		if (mapping->start - added.start >= added.size &&
		    added.start - mapping->start >= mapping->size)
			mappings->items[kept++] = *mapping;
	}
	mappings->count = kept;
	array_push(mappings, added);
}

static const char *name_in(struct pointers *pointers, const struct named_module *module,
			   uint64_t address)
{
	const struct object *object = objects_find(&module->objects, address);

	if (!object)
		return "";

	char **name = &module->names[object - module->objects.items];

	*name = *name ?: demangle(object->name, pointers->demangle);
	if (address == object->address)
		return *name;
	free(pointers->last);
	pointers->last = xasprintf("%s+%#" PRIx64, *name, address - object->address);
	return pointers->last;
}

uint32_t pointers_locate(const struct pointers *pointers, uint32_t image, uint64_t address,
			 uint64_t *in_file)
{
	if (image >= pointers->images.count)
		return 0;
	array_for_each(mapping, &pointers->images.items[image]) {
		if (address - mapping->start < mapping->size) {
			*in_file = address - mapping->bias;
			return mapping->module;
		}
	}
	return 0;
}

const char *pointers_name(struct pointers *pointers, uint32_t image, uint64_t address)
{
	uint32_t module = pointers_locate(pointers, image, address, &address);

	return module ? name_in(pointers, &pointers->modules.items[module], address) : "";
}
