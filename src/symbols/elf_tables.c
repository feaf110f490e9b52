#include "symbols/elf_tables.h"

const void *section_entries(Elf_Scn *section, size_t entry_size, size_t *count)
{
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	*count = data && data->d_buf ? data->d_size / entry_size : 0;
	return *count ? data->d_buf : NULL;
}

const Elf64_Sym *symbol_cursor_next(struct symbol_cursor *cursor)
{
	while (!cursor->left) {
		cursor->section = elf_nextscn(cursor->file->elf, cursor->section);
		if (!cursor->section)
			return NULL;
		cursor->table = elf64_getshdr(cursor->section);

		unsigned type = cursor->table ? cursor->table->sh_type : SHT_NULL;

		if (cursor->only ? type == cursor->only : type == SHT_SYMTAB || type == SHT_DYNSYM)
			cursor->next =
				section_entries(cursor->section, sizeof(Elf64_Sym), &cursor->left);
	}
	cursor->left--;
	return cursor->next++;
}

const char *symbol_cursor_name(const struct symbol_cursor *cursor)
{
	return elf_strptr(cursor->file->elf, cursor->table->sh_link, cursor->next[-1].st_name) ?:
												 "";
}
