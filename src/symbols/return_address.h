// Finding the functions that would see a hook in place of their caller. Each CPU has its version
// under arch/.
#pragma once

#include "symbols/elf_file.h"

// Whether the function loads its own return address, as for __builtin_return_address(0).
// Needs elf_file_read_functions().
bool reads_return_address(const struct elf_file *file, const struct symbol *function);
