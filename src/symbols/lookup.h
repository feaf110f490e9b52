// Finding one thing in an ELF file by name, without reading all of its functions.
#pragma once

#include "symbols/elf_file.h"

// A function or a variable that the file defines. Its address is 0 if there is none.
struct symbol elf_file_lookup(const struct elf_file *file, const char *name);
// The same, among the names that other files can see.
struct symbol elf_file_lookup_export(const struct elf_file *file, const char *name);

// Convert between addresses and offsets in the file. They give 0 for what no segment holds.
uint64_t elf_file_offset_of(const struct elf_file *file, uint64_t address);
// The address at which the page at `offset` is mapped as code.
uint64_t elf_file_code_page(const struct elf_file *file, uint64_t offset);

// Reads what a variable holds before the program runs. False for the address 0.
bool elf_file_read(const struct elf_file *file, uint64_t address, void *bytes, size_t size);

// An instruction that runs once, when the file is loaded, or 0.
uint64_t elf_file_start_up_code(const struct elf_file *file);
