// Recorded values, as the few types that every scripting language has.
#pragma once

#include "trace/values.h"

enum script_type {
	SCRIPT_SIGNED,
	SCRIPT_UNSIGNED,
	SCRIPT_WORD, // as in uftrace: unsigned in Python, and signed in Lua
	SCRIPT_REAL,
	SCRIPT_TEXT,
};

struct script_value {
	enum script_type type;
	uint64_t integer;
	double real;
	struct buffer text; // any bytes
};

struct script_values {
	ARRAY_FIELDS(struct script_value);
};

void script_values_clear(struct script_values *values);

// `style` is that of trace/value_text.h. A point's fields become one text.
void script_values_add(struct script_values *converted, struct values values, unsigned style);
void script_values_add_point(struct script_values *converted, struct values point, unsigned style);

// What uftrace gives as an event's address. 0 for an event that it has no fixed number for.
uint64_t script_event_number(const char *name);
