// The value of -f, for any table of fields whose rows start with their name.
#pragma once

#include "base/error.h"

struct field_table {
	const void *rows;
	size_t row_size;
	size_t count; // at most 32
};

#define FIELD_TABLE(array) ((struct field_table){ array, sizeof((array)[0]), ARRAY_SIZE(array) })

const char *field_name(struct field_table table, size_t index);

// The row's index, or -1. `_` stands for `-`.
int field_find(struct field_table table, const char *name);

// An error that lists the fields. `noun` is "field" or "sort key"; `others` may name more.
struct error *field_unknown(struct field_table table, const char *noun, const char *name,
			    const char *others);

// "a,b", "+a" to add to the defaults, "none" or "all". *chosen has a bit for each row, and comes
// in with the defaults.
struct error *fields_parse(struct field_table table, const char *text, uint32_t all,
			   uint32_t *chosen);
