// Walking the tables of a 64-bit ELF file, for the files of this folder. Other files seem empty.
#pragma once

#include <gelf.h>

#include "symbols/elf_file.h"

#define for_each_section(section, header, elf)                                \
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) \
		for (const Elf64_Shdr *header = elf64_getshdr(section); header; header = NULL)

// The entries of a section, and their number. None if it cannot be read.
const void *section_entries(Elf_Scn *section, size_t entry_size, size_t *count);

// Goes through the symbols of a file. Set the first two fields, and zero the rest.
struct symbol_cursor {
	const struct elf_file *file;
	unsigned only; // SHT_DYNSYM or SHT_SYMTAB, or 0 for both
	const Elf64_Shdr *table; // that the last symbol came from
	Elf_Scn *section;
	const Elf64_Sym *next;
	size_t left;
};

// NULL after the last.
const Elf64_Sym *symbol_cursor_next(struct symbol_cursor *cursor);
// Of the symbol that it gave last. Empty if that has none.
const char *symbol_cursor_name(const struct symbol_cursor *cursor);
