// Debug information, in a module itself or in a file that was split off from it.
//
// A separate file is looked for by build id under /usr/lib/debug, by the name in .gnu_debuglink,
// and at the servers in DEBUGINFOD_URLS. Each search is made once. What it finds belongs to
// `file`, and has the same addresses.
#pragma once

#include "symbols/elf_file.h"

// As elf_file_read_functions(), and for a stripped module with the names from its debug file, or
// else from the symbol table that MiniDebugInfo keeps compressed in it.
void debug_file_read_functions(struct elf_file *file);

// libdw's handle for the module's own DWARF, or else that of its debug file. NULL if it has none.
struct Dwarf *debug_file_dwarf(struct elf_file *file);
