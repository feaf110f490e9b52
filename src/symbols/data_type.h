// How a program lays out its data, and where a function has its arguments.
#pragma once

#include "abi/capture.h"
#include "base/array.h"

enum data_kind {
	DATA_UNKNOWN,
	DATA_VOID,
	DATA_SIGNED,
	DATA_UNSIGNED,
	DATA_BOOLEAN,
	DATA_CHARACTER,
	DATA_ENUM,
	DATA_FLOAT,
	DATA_POINTER,
	DATA_STRING, // a pointer to characters
	DATA_STD_STRING, // the object itself
	DATA_STRUCT, // also a class or a union
	DATA_ARRAY,
};

struct data_member {
	const char *name; // may be NULL
	const struct data_type *type;
	uint64_t bit_offset;
	uint32_t bit_size; // of a bit field, or else 0
	int64_t constant; // of an enum
	bool is_hidden; // the compiler's own, such as the pointer to a vtable
};

struct data_type {
	enum data_kind kind;
	uint32_t size;
	char format; // a letter of an argument spec, or 0 for what suits the type
	const char *name; // of a struct or an enum; may be NULL
	ARRAY(struct data_member) members;
	const struct data_type *element;
	uint32_t count; // of elements
	uint32_t alignment;
	uint32_t member_alignment; // of a struct: the strictest of its members
	bool is_unsigned; // of an enum
	bool is_flags; // of an enum: its constants may be combined
	bool is_extended; // of a float: the x87's, with padding after it
	bool is_vector; // of an array
	bool is_reference; // of a pointer
	bool is_empty; // of a struct: it holds no data, whatever its size
	bool is_incomplete; // of a struct: only its name is known
	bool is_pinned; // of a struct: C++ forbids copying its bytes, so its address is passed
};

// An argument or a result.
struct parameter {
	const char *name; // may be NULL
	const struct data_type *type;
	// One for each of its words; or one on the stack, where it begins. None if it is not passed.
	struct place places[MOST_PLACES];
	uint8_t place_bytes; // how much of it each register has, if that is not a word
	bool is_indirect; // the place holds its address
	bool is_constant; // the compiler has built it into the function
	int64_t constant;
};

struct signature {
	ARRAY(struct parameter) parameters;
	struct parameter result;
};
