#include "symbols/objects.h"

#include <gelf.h>

static void read_table(struct objects *objects, Elf *elf, Elf_Scn *section, size_t strings)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		unsigned type = GELF_ST_TYPE(symbol.st_info);
		const char *name = elf_strptr(elf, strings, symbol.st_name);

		// An undefined function has a value where its PLT entry stands for it.
		if ((type == STT_FUNC || type == STT_OBJECT) && symbol.st_value &&
		    symbol.st_shndx != SHN_ABS && name && *name)
			array_push(objects, (struct object){ symbol.st_value, symbol.st_size,
							     xstrndup(name, strcspn(name, "@")),
							     type == STT_OBJECT });
	}
}

static void read_tables(struct objects *objects, Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			read_table(objects, elf, section, header.sh_link);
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
	read_tables(objects, file->elf);
	// A search for the debug file may ask a server, so only one that is at hand is used.
	if (!file->has_symbol_table && file->debug.separate)
		read_tables(objects, file->debug.separate->elf);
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
	size_t low = 0, high = objects->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (objects->items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}

	const struct object *object = low ? &objects->items[low - 1] : NULL;

	if (!object || address - object->address >= MAX(object->size, 1))
		return NULL;
	return object;
}
