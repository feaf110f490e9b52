#include "symbols/lookup.h"

#include "base/text.h"
#include "symbols/elf_tables.h"

static struct symbol lookup_in(const struct elf_file *file, unsigned table_type, const char *name)
{
	struct symbol_cursor cursor = { file, table_type };

	if (!file->is_native)
		return (struct symbol){};
	for (const Elf64_Sym *symbol; (symbol = symbol_cursor_next(&cursor));) {
		unsigned type = ELF64_ST_TYPE(symbol->st_info);

		if (symbol->st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_OBJECT))
			continue;

		const char *found = symbol_cursor_name(&cursor);

		if (text_equal(found, name))
			return (struct symbol){ symbol->st_value, symbol->st_size, found,
						table_type == SHT_DYNSYM };
	}
	return (struct symbol){};
}

struct symbol elf_file_lookup_export(const struct elf_file *file, const char *name)
{
	return lookup_in(file, SHT_DYNSYM, name);
}

struct symbol elf_file_lookup(const struct elf_file *file, const char *name)
{
	struct symbol symbol = lookup_in(file, SHT_DYNSYM, name);

	return symbol.address ? symbol : lookup_in(file, SHT_SYMTAB, name);
}

uint64_t elf_file_offset_of(const struct elf_file *file, uint64_t address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return address - segment.p_vaddr + segment.p_offset;
	}
	return 0;
}

uint64_t elf_file_code_page(const struct elf_file *file, uint64_t offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    offset + getpagesize() > segment.p_offset &&
		    offset < segment.p_offset + segment.p_filesz)
			return segment.p_vaddr - segment.p_offset + offset;
	}
	return 0;
}

bool elf_file_read(const struct elf_file *file, uint64_t address, void *bytes, size_t size)
{
	struct bytes data = elf_file_data_at(file, address);

	return address && size <= bytes_left(&data) && bytes_copy(&data, bytes, size);
}

uint64_t elf_file_start_up_code(const struct elf_file *file)
{
	// A library's entry point, if it has one, is any code at all.
	if (file->has_interpreter || !file->dynamic)
		return file->entry;
	return elf_file_section(file, ".init").address;
}
