// The functions of a file: those that its symbols name, and those that only have unwind information.
#include "symbols/elf_tables.h"

static void read_symbols(struct elf_file *file, const struct elf_file *source)
{
	struct symbol_cursor cursor = { source };

	for (const Elf64_Sym *symbol; (symbol = symbol_cursor_next(&cursor));) {
		unsigned type = ELF64_ST_TYPE(symbol->st_info);

		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol->st_shndx == SHN_UNDEF ||
		    !symbol->st_size)
			continue;

		const char *name = symbol_cursor_name(&cursor);
		bool exported = cursor.table->sh_type == SHT_DYNSYM && type == STT_FUNC;

		if (*name)
			array_push(&file->functions,
				   (struct symbol){ symbol->st_value, symbol->st_size, name,
						    exported });
	}
}

static int compare_unwind_entries(const void *a, const void *b)
{
	return compare_values(((const struct unwind_entry *)a)->address,
			      ((const struct unwind_entry *)b)->address);
}

// An FDE, in the one encoding that compilers write for code of the usual size.
struct frame_description {
	uint32_t length; // of what follows it
	uint32_t common; // leads to its CIE, and is 0 in a CIE
	int32_t start; // counted from this field
	uint32_t size;
};

static void add_unwind_entry(struct elf_file *file, struct section frames, uint64_t offset,
			     uint64_t address)
{
	size_t room = bytes_left(&frames.bytes) - offset;
	struct frame_description entry;

	memcpy(&entry, frames.bytes.at + offset, sizeof(entry));
	array_push(&file->functions, (struct symbol){ address, entry.size });
	if (entry.length > 12 && entry.length <= room - sizeof(entry.length))
		array_push(&file->unwind_entries,
			   (struct unwind_entry){ address, frames.bytes.at + offset + sizeof(entry),
						  entry.length - 12 });
}

// A static program has no index.
static void read_unindexed_frames(struct elf_file *file, struct section frames)
{
	struct frame_description entry;

	for (uint64_t at = 0; at + sizeof(entry) <= bytes_left(&frames.bytes);
	     at += sizeof(entry.length) + entry.length) {
		memcpy(&entry, frames.bytes.at + at, sizeof(entry));

		uint64_t address = frames.address + at + offsetof(struct frame_description, start) +
				   entry.start;

		if (entry.length && entry.common && elf_file_code_at(file, address, entry.size))
			add_unwind_entry(file, frames, at, address);
	}
	array_sort(&file->unwind_entries, compare_unwind_entries);
}

// .eh_frame_hdr ends with a sorted table of (function, FDE) offsets. This reads the one encoding
// that linkers write.
static void read_unwind_table(struct elf_file *file)
{
	static const uint8_t usual_encodings[] = { 1, 0x1b, 0x03, 0x3b };
	struct section index = elf_file_section(file, ".eh_frame_hdr");
	struct section frames = elf_file_section(file, ".eh_frame");
	size_t table_size = bytes_left(&index.bytes), frames_size = bytes_left(&frames.bytes);

	if (!table_size)
		read_unindexed_frames(file, frames);
	if (table_size < 12 || frames_size < sizeof(struct frame_description) ||
	    memcmp(index.bytes.at, usual_encodings, 4) != 0)
		return;
	for (size_t at = 12; at + 8 <= table_size; at += 8) {
		int32_t offsets[2];

		memcpy(offsets, index.bytes.at + at, sizeof(offsets));

		uint64_t entry = index.address + offsets[1] - frames.address;

		if (entry <= frames_size - sizeof(struct frame_description))
			add_unwind_entry(file, frames, entry, index.address + offsets[0]);
	}
}

// Of several names for one address, the one that people know comes first.
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->address != b->address)
		return compare_values(a->address, b->address);
	if (!a->name || !b->name)
		return !a->name - !b->name;
	return b->exported - a->exported					  ?:
		       compare_values(strspn(a->name, "_"), strspn(b->name, "_")) ?:
		       !!strchr(a->name, '.') - !!strchr(b->name, '.')		  ?:
		       strcmp(a->name, b->name);
}

// Assembly often gives a function no size, as gcc's start-up files do on AArch64.
static void name_by_sizeless_symbols(struct elf_file *file, const struct elf_file *source)
{
	struct symbol_cursor cursor = { source };

	for (const Elf64_Sym *symbol; (symbol = symbol_cursor_next(&cursor));) {
		if (symbol->st_size || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
		    symbol->st_shndx == SHN_UNDEF)
			continue;

		struct symbol *function =
			(struct symbol *)elf_file_function_at(file, symbol->st_value);
		const char *name = symbol_cursor_name(&cursor);

		if (function && !function->name && function->address == symbol->st_value && *name)
			function->name = name;
	}
}

void elf_file_read_functions(struct elf_file *file)
{
	elf_file_read_functions_with(file, NULL);
}

void elf_file_read_functions_with(struct elf_file *file, const struct elf_file *debug)
{
	size_t kept = 0;

	if ((file->has_functions && !debug) || !file->is_native)
		return;
	file->has_functions = true;
	file->functions.count = file->unwind_entries.count = 0;
	read_symbols(file, file);
	if (debug && debug->is_native)
		read_symbols(file, debug);
	read_unwind_table(file);
	array_sort(&file->functions, compare_symbols);
	for (size_t i = 0; i < file->functions.count; i++) {
		struct symbol symbol = file->functions.items[i];
		const struct symbol *last = kept ? &file->functions.items[kept - 1] : NULL;

		if (!last || (symbol.address != last->address &&
			      (symbol.name || symbol.address - last->address >= last->size)))
			file->functions.items[kept++] = symbol;
	}
	file->functions.count = kept;
	name_by_sizeless_symbols(file, file);
	if (debug && debug->is_native)
		name_by_sizeless_symbols(file, debug);
}

const struct symbol *elf_file_function_at(const struct elf_file *file, uint64_t address)
{
	const struct symbol *symbol = array_last_up_to(&file->functions, address, address);

	return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}
