// Which library a library call leads to: the first, in the order of loading, that defines its name.
#pragma once

#include "symbols/elf_file.h"
#include "trace/writer.h"

struct providers {
	ARRAY(struct definitions {
		ARRAY_FIELDS(uint64_t); // hashes of names
	}) modules; // by id
};

void providers_deinit(struct providers *providers);

void providers_add_module(struct providers *providers, uint32_t module,
			  const struct elf_file *file);

// Writes the provider of each library call of `module` that has none yet, among the modules of
// `image`.
void providers_resolve(const struct providers *providers, struct trace_writer *writer,
		       uint32_t module, uint32_t image);
