#include "symbols/lookup.h"

#include <gelf.h>

#include "base/text.h"

enum { PLT_ENTRY_SIZE = 16 };

static struct symbol lookup_in(const struct elf_file *file, unsigned table_type, const char *name)
{
	for (Elf_Scn *section = NULL;
	     file->is_native && (section = elf_nextscn(file->elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);
		Elf_Data *data =
			header && header->sh_type == table_type ? elf_getdata(section, NULL) : NULL;

		for (size_t i = 0; data && data->d_buf && i < data->d_size / sizeof(Elf64_Sym);
		     i++) {
			const Elf64_Sym *symbol = (const Elf64_Sym *)data->d_buf + i;
			unsigned type = ELF64_ST_TYPE(symbol->st_info);

			if (symbol->st_shndx == SHN_UNDEF ||
			    (type != STT_FUNC && type != STT_OBJECT))
				continue;

			const char *found = elf_strptr(file->elf, header->sh_link, symbol->st_name);

			if (found && text_equal(found, name))
				return (struct symbol){ symbol->st_value, symbol->st_size, found,
							table_type == SHT_DYNSYM };
		}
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
	size_t file_size = 0;
	const char *image = elf_rawfile(file->elf, &file_size);
	uint64_t offset = elf_file_offset_of(file, address);

	if (!image || !offset || offset > file_size || size > file_size - offset)
		return false;
	memcpy(bytes, image + offset, size);
	return true;
}

uint64_t elf_file_start_up_code(const struct elf_file *file)
{
	GElf_Ehdr header;

	// A library's entry point, if it has one, is any code at all.
	if (file->has_interpreter || !file->dynamic)
		return gelf_getehdr(file->elf, &header) ? header.e_entry : 0;
	return elf_file_section(file, ".init").address;
}

void elf_file_list_transfers(const struct elf_file *file, const struct symbol *function,
			     struct transfers *transfers)
{
	const uint8_t *code = elf_file_code_at(file, function->address, function->size);

	if (!code)
		return;

	_cleanup_decoded_ struct decoded *decoded =
		decode_function(code, function->address, function->size);

	decoded_list_transfers(decoded, transfers);
}

static uint64_t slot_of_plt_entry(const struct elf_file *file, uint64_t address)
{
	struct transfers jumps = {};

	array_for_each(code, &file->code) {
		uint64_t at = address - code->address;

		if (code->is_plt && at < code->size)
			elf_file_list_transfers(
				file,
				&(struct symbol){ address, MIN(PLT_ENTRY_SIZE, code->size - at) },
				&jumps);
	}

	uint64_t slot = jumps.count ? jumps.items[0].slot : 0;

	array_free(&jumps);
	return slot;
}

const char *elf_file_transfer_import(const struct elf_file *file, const struct transfer *transfer)
{
	const struct import *import = elf_file_import_at(
		file, transfer->slot ?: slot_of_plt_entry(file, transfer->target));

	return import ? import->name : NULL;
}
