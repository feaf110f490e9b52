// Statically defined probes: the notes that <sys/sdt.h> leaves in a file.
#pragma once

#include "symbols/elf_file.h"
#include "symbols/registers.h"

// The strings borrow the file's mapping.
struct usdt {
	const char *provider, *name, *arguments;
	uint64_t address;
	uint64_t semaphore; // the counter that the code tests before it fires the probe, or 0
};

struct usdts {
	ARRAY_FIELDS(struct usdt);
};

// Appends every site of a probe. NULL stands for any provider, or any name.
void usdt_find(const struct elf_file *file, const char *provider, const char *name,
	       struct usdts *found);

// Where an argument is: value + base, or the memory at value + base + index * scale.
struct usdt_argument {
	int64_t value;
	int base, index;
	unsigned scale;
	unsigned size;
	bool is_signed;
	bool is_in_memory;
	bool needs_bias; // `value` is an address in the file
};

// `number` counts from 0. `file` is needed only for an argument that names a variable.
struct error *usdt_parse_argument(const struct elf_file *file, const char *arguments,
				  unsigned number, struct usdt_argument *ret);

// What follows the @ of an argument. Moves `at` past it. Each CPU has its version under arch/.
bool usdt_parse_operand(const struct elf_file *file, const char **at,
			struct usdt_argument *argument);
