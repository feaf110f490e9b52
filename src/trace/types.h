// The types of values. They say what a note's bytes mean, and nothing of any CPU or language.
#pragma once

#include "base/bytes.h"

// The values are part of the trace format.
enum value_kind {
	VALUE_NONE, // has no content. Its type's name says what it is: None, nil, or ? for unknown
	VALUE_SIGNED,
	VALUE_UNSIGNED,
	VALUE_BOOLEAN,
	VALUE_CHARACTER,
	VALUE_ENUM, // the members name its constants
	VALUE_FLOAT,
	VALUE_STRING,
	VALUE_POINTER, // a member, if there is one, is what it points to
	VALUE_STRUCT,
	VALUE_ARRAY, // its one member is the type of the elements
	VALUE_ANY, // each value says its own type, as an interpreter's do
};

// How a value is written. Most are the letters of uftrace's argument specs.
enum value_format {
	FORMAT_AUTOMATIC = 'd', // an integer of no known type: decimal if small, else hexadecimal
	FORMAT_SIGNED = 'i',
	FORMAT_UNSIGNED = 'u',
	FORMAT_HEXADECIMAL = 'x',
	FORMAT_OCTAL = 'o',
	FORMAT_CHARACTER = 'c',
	FORMAT_FLOAT = 'f',
	FORMAT_STRING = 's',
	FORMAT_STD_STRING = 'S',
	FORMAT_POINTER = 'p',
	FORMAT_ENUM = 'e',
	FORMAT_FLAGS = '|', // an enum whose constants may be combined
	FORMAT_STRUCT = 't',
	FORMAT_DECLARED = 'D', // an integer whose type is known
	FORMAT_BARE_HEXADECIMAL = 'h', // with no 0x
	FORMAT_DIFFERENCE = '+', // with a sign, always
	FORMAT_VERBATIM = 'v', // a string with no quotes
};

struct type_member {
	char *name;
	uint32_t type; // an earlier one
	// Of an enum, the constant. Of an argument, N if it is what a spec calls argN; else 0.
	int64_t number;
};

struct value_type {
	uint32_t kind;
	uint32_t format;
	uint32_t size; // in bytes; of an array, how many elements it has in the program
	char *name; // of a struct, an enum or a point; of a number, its unit. May be empty
	ARRAY(struct type_member) members;
};

// By id. Type 0 stands for an unknown value.
struct value_types {
	ARRAY_FIELDS(struct value_type);
};

void value_types_init(struct value_types *types);
void value_types_deinit(struct value_types *types);

// Copies the type, and returns its id.
uint32_t value_types_add(struct value_types *types, const struct value_type *type);

// The payload of a type's section, after its id.
void value_type_write(const struct value_type *type, struct buffer *payload);
void value_types_read(struct value_types *types, struct bytes *payload, size_t most_ids);
