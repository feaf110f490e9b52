// The shared libraries that a program would start with. Nothing of the program is run.
#pragma once

#include "symbols/elf_file.h"

// `path` is that of `file`. Appends the paths of those that the loader finds, in its order. There
// are none if it cannot be asked safely.
void list_libraries(const struct elf_file *file, const char *path, struct strings *paths);
