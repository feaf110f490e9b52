#include "symbols/objects.h"

#include "symbols/elf_tables.h"

static void read_symbols(struct objects *objects, const struct elf_file *file)
{
	struct symbol_cursor cursor = { file };

	for (const Elf64_Sym *symbol; (symbol = symbol_cursor_next(&cursor));) {
		unsigned type = ELF64_ST_TYPE(symbol->st_info);
		const char *name = symbol_cursor_name(&cursor);

		// An undefined function has a value where its PLT entry stands for it.
		if ((type == STT_FUNC || type == STT_OBJECT) && symbol->st_value &&
		    symbol->st_shndx != SHN_ABS && *name)
			array_push(objects, (struct object){ symbol->st_value, symbol->st_size,
							     xstrndup(name, strcspn(name, "@")),
							     type == STT_OBJECT });
	}
}

// Of several names for one address the last is used, so that is the plainest.
static int compare_objects(const void *left, const void *right)
{
	const struct object *a = left, *b = right;

	if (a->address != b->address)
		return compare_values(a->address, b->address);
	return compare_values(strspn(b->name, "_"), strspn(a->name, "_")) ?:
		       compare_values(strlen(b->name), strlen(a->name));
}

void objects_read(struct objects *objects, struct elf_file *file)
{
	*objects = (struct objects){};
	read_symbols(objects, file);
	// A search for the debug file may ask a server, so only one that is at hand is used.
	if (!file->has_symbol_table && file->debug.separate)
		read_symbols(objects, file->debug.separate);
	array_sort(objects, compare_objects);
}

void objects_deinit(struct objects *objects)
{
	array_for_each(object, objects)
		free(object->name);
	array_free(objects);
}

const struct object *objects_find(const struct objects *objects, uint64_t address)
{
	const struct object *object = array_last_up_to(objects, address, address);

	if (!object || address - object->address >= MAX(object->size, 1))
		return NULL;
	return object;
}
