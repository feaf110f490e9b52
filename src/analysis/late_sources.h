// Going back to the files of a trace's modules.
#pragma once

#include "symbols/elf_file.h"
#include "trace/catalog.h"

// NULL if the file is gone, or has another build id.
struct elf_file *open_same_build(const struct module *module);

// For a trace that was recorded without source lines: reads them from the modules' files.
void find_late_sources(struct catalog *catalog);
