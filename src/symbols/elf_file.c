#include "symbols/elf_file.h"

#include <elfutils/libdw.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/elf_tables.h"
#include "symbols/isa.h"

static void read_segments(struct elf_file *file)
{
	GElf_Phdr segment;

	file->start = UINT64_MAX;
	file->code_protection = PROT_READ | PROT_EXEC;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		file->has_interpreter |= segment.p_type == PT_INTERP;
		if (segment.p_type == PT_DYNAMIC)
			file->dynamic = segment.p_vaddr;
		if (segment.p_type != PT_LOAD)
			continue;
		file->start = MIN(file->start, segment.p_vaddr);
		file->end = MAX(file->end, segment.p_vaddr + segment.p_memsz);
		if ((segment.p_flags & PF_X) && (segment.p_flags & PF_W))
			file->code_protection |= PROT_WRITE;
	}
}

static void read_imports(struct elf_file *file, Elf_Scn *section, const Elf64_Shdr *header)
{
	Elf_Scn *table = elf_getscn(file->elf, header->sh_link);
	const Elf64_Shdr *table_header = elf64_getshdr(table);
	size_t count, symbol_count;

	if (!table_header || table_header->sh_type != SHT_DYNSYM)
		return;

	const Elf64_Rela *relocations = section_entries(section, sizeof(Elf64_Rela), &count);
	const Elf64_Sym *symbols = section_entries(table, sizeof(Elf64_Sym), &symbol_count);

	for (size_t i = 0; i < count; i++) {
		size_t type = ELF64_R_TYPE(relocations[i].r_info);
		size_t index = ELF64_R_SYM(relocations[i].r_info);

		if ((type != RELOCATION_JUMP_SLOT && type != RELOCATION_GLOBAL) ||
		    index >= symbol_count || ELF64_ST_TYPE(symbols[index].st_info) == STT_OBJECT)
			continue;

		const char *name =
			elf_strptr(file->elf, table_header->sh_link, symbols[index].st_name);

		if (name && *name)
			array_push(&file->imports,
				   (struct import){ relocations[i].r_offset, name });
	}
}

static void read_dynamic(struct elf_file *file, Elf_Scn *section, const Elf64_Shdr *header)
{
	size_t count;
	const Elf64_Dyn *entries = section_entries(section, sizeof(Elf64_Dyn), &count);

	for (size_t i = 0; i < count; i++) {
		file->has_search_path |= entries[i].d_tag == DT_RPATH ||
					 entries[i].d_tag == DT_RUNPATH;
		file->has_text_relocations |=
			entries[i].d_tag == DT_TEXTREL ||
			(entries[i].d_tag == DT_FLAGS && (entries[i].d_un.d_val & DF_TEXTREL));
		if (entries[i].d_tag == DT_SONAME)
			file->soname =
				elf_strptr(file->elf, header->sh_link, entries[i].d_un.d_val);
	}
}

static void read_build_id(struct elf_file *file, Elf_Scn *section)
{
	Elf_Data *data = elf_getdata(section, NULL);
	size_t name, description;
	GElf_Nhdr note;

	for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &description));) {
		const uint8_t *bytes = data->d_buf;

		if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != 4 ||
		    memcmp(bytes + name, "GNU", 4) != 0)
			continue;
		for (size_t i = 0; i < MIN(note.n_descsz, sizeof(file->build_id) / 2); i++)
			sprintf(file->build_id + 2 * i, "%02x", bytes[description + i]);
	}
}

static const char *section_name(const struct elf_file *file, const Elf64_Shdr *header)
{
	size_t names = 0;

	elf_getshdrstrndx(file->elf, &names);
	return elf_strptr(file->elf, names, header->sh_name) ?: "";
}

static int compare_imports(const void *a, const void *b)
{
	return compare_values(((const struct import *)a)->slot, ((const struct import *)b)->slot);
}

static void read_sections(struct elf_file *file)
{
	for_each_section(section, header, file->elf)
	{
		file->has_symbol_table |= header->sh_type == SHT_SYMTAB;
		if (header->sh_type == SHT_RELA)
			read_imports(file, section, header);
		if (header->sh_type == SHT_DYNAMIC)
			read_dynamic(file, section, header);
		if (header->sh_type == SHT_NOTE)
			read_build_id(file, section);
		if (header->sh_type == SHT_PROGBITS && (header->sh_flags & SHF_EXECINSTR)) {
			struct code code = { .address = header->sh_addr };

			code.bytes = section_entries(section, 1, &code.size);
			code.is_plt = text_starts_with(section_name(file, header), ".plt");
			array_push(&file->code, code);
		}
	}
	array_sort(&file->imports, compare_imports);
}

// Takes over `opened`, which has its libelf handle.
static struct error *read_file_header(struct elf_file *opened, const char *path,
				      struct elf_file **ret)
{
	_cleanup_elf_file_ struct elf_file *file = opened;
	GElf_Ehdr header;

	if (!file->elf || !gelf_getehdr(file->elf, &header) ||
	    (!file->image && elf_cntl(file->elf, ELF_C_FDREAD)))
		return error_new("%s is not an ELF file", path);

	file->path = xstrdup(path);
	file->entry = header.e_entry;
	file->is_native = header.e_machine == ELF_MACHINE && header.e_ident[EI_CLASS] == ELFCLASS64;
	read_segments(file);
	if (file->is_native)
		read_sections(file);
	*ret = take_ptr(file);
	return NULL;
}

struct error *elf_file_open(const char *path, struct elf_file **ret)
{
	_cleanup_close_ int fd = open_regular_file(AT_FDCWD, path);
	if (fd < 0)
		return error_errno("cannot open %s", path);

	struct elf_file *file = xcalloc(1, sizeof(*file));

	elf_version(EV_CURRENT);
	file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	return read_file_header(file, path, ret);
}

struct error *elf_file_adopt(const char *path, void *image, size_t size, struct elf_file **ret)
{
	struct elf_file *file = xcalloc(1, sizeof(*file));

	file->image = image;
	file->elf = elf_memory(image, size);
	return read_file_header(file, path, ret);
}

void elf_file_close(struct elf_file *file)
{
	dwarf_end(file->debug.dwarf);
	elf_file_close_pointer(&file->debug.separate);
	elf_file_close_pointer(&file->debug.embedded);
	elf_file_close_pointer(&file->debug.shared);
	elf_end(file->elf);
	free(file->image);
	free(file->path);
	array_free(&file->imports);
	array_free(&file->code);
	array_free(&file->functions);
	array_free(&file->unwind_entries);
	free(file);
}

struct section elf_file_section(const struct elf_file *file, const char *name)
{
	for_each_section(section, header, file->elf)
	{
		size_t size;

		if (header->sh_type == SHT_NOBITS || !text_equal(section_name(file, header), name))
			continue;

		const void *bytes = section_entries(section, 1, &size);

		return (struct section){ header->sh_addr, bytes_over(bytes, size) };
	}
	return (struct section){};
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_info").bytes.at ||
	       elf_file_section(file, ".zdebug_info").bytes.at;
}

void elf_file_list_exports(const struct elf_file *file,
			   void (*take)(void *context, const char *name), void *context)
{
	struct symbol_cursor cursor = { file, SHT_DYNSYM };

	for (const Elf64_Sym *symbol; (symbol = symbol_cursor_next(&cursor));) {
		if (symbol->st_shndx != SHN_UNDEF)
			take(context, symbol_cursor_name(&cursor));
	}
}

bool elf_file_mentions(const struct elf_file *file, const char *name)
{
	for (struct symbol_cursor cursor = { file }; symbol_cursor_next(&cursor);) {
		if (text_equal(symbol_cursor_name(&cursor), name))
			return true;
	}
	return false;
}

const struct import *elf_file_import_at(const struct elf_file *file, uint64_t slot)
{
	if (!file->imports.count || slot < file->imports.items[0].slot ||
	    slot > array_last(&file->imports)->slot)
		return NULL;
	return array_find(&file->imports, slot, slot);
}

const struct import *elf_file_find_import(const struct elf_file *file, const char *name)
{
	array_for_each(import, &file->imports) {
		if (text_equal(import->name, name))
			return import;
	}
	return NULL;
}

bool elf_file_is_in_plt(const struct elf_file *file, uint64_t address)
{
	array_for_each(code, &file->code) {
		if (code->is_plt && address - code->address < code->size)
			return true;
	}
	return false;
}

struct bytes elf_file_data_at(const struct elf_file *file, uint64_t address)
{
	size_t size = 0;
	const char *image = elf_rawfile(file->elf, &size);
	GElf_Phdr segment;

	for (int i = 0; image && gelf_getphdr(file->elf, i, &segment); i++) {
		uint64_t at = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && at < segment.p_filesz &&
		    segment.p_offset <= size && segment.p_filesz <= size - segment.p_offset)
			return bytes_over(image + segment.p_offset + at, segment.p_filesz - at);
	}
	return (struct bytes){};
}

const uint8_t *elf_file_code_at(const struct elf_file *file, uint64_t address, uint64_t size)
{
	array_for_each(code, &file->code) {
		if (address - code->address < code->size &&
		    size <= code->size - (address - code->address))
			return code->bytes + (address - code->address);
	}
	return NULL;
}
