// Turns the words that the runtime copied at one end of a call into a note. Each function's types
// are compiled once, into what the runtime must copy and a flat list of steps.
#pragma once

#include "record/pointers.h"
#include "record/wanted.h"
#include "trace/writer.h"

enum step_operation {
	STEP_SIGNED,
	STEP_UNSIGNED,
	STEP_CONSTANT, // the number in `argument`, as it is
	STEP_BYTES,
	STEP_POINTER,
	STEP_STRING, // a whole fetch
	STEP_CHARACTERS, // an array, of which `argument` bytes at most are kept
	STEP_OPEN, // a group. If its area could not be read, it is empty: skip `argument` steps
	STEP_CLOSE,
};

struct extraction_step {
	uint8_t operation;
	uint8_t area; // 0 for the registers, or a fetch's index plus one
	uint8_t shift, bits; // of an integer within its bytes
	bool is_signed; // an enum may not be, and is still stored as if it were
	uint16_t offset, size; // in bytes
	uint64_t argument;
};

enum { DEEPEST_GROUP = 12 };

// A zeroed one copies nothing.
struct extraction {
	uint32_t type; // of its notes, or 0 if it makes none
	struct capture_plan plan; // but for first_fetch
	ARRAY(struct fetch) fetches;
	ARRAY(struct extraction_step) steps;
};

struct extraction_options {
	struct trace_writer *writer;
	uint32_t longest_string;
};

// extraction->plan says which registers to copy even if no value needs them.
void extraction_compile(struct extraction *extraction, const struct wanted_values *values,
			const struct extraction_options *options);
void extraction_deinit(struct extraction *extraction);

struct raw_words {
	const uint64_t *at;
	size_t count;
};

// Appends a note, if there are values, and leaves `words` at the readings. Whatever they hold is
// safe: false if they are not what the plan asked for.
bool extraction_run(const struct extraction *extraction, struct raw_words *words,
		    struct pointers *pointers, uint32_t image, struct buffer *note);
