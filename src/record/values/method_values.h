// The arguments and results of methods: which are wanted, and turning a hook's words into notes.
#pragma once

#include "abi/methods.h"
#include "filter/value_spec.h"
#include "record/values/extraction.h"

// For one end of a call. A zeroed one has no values.
struct method_extraction {
	uint32_t type; // of its notes, or 0 if it makes none
	uint32_t sent; // a bit for each parameter that the hook sends; bit 0 for a result
	uint32_t kept; // those that go into the note; the other is for a condition
	char formats[MOST_PARAMETERS]; // of integers: a letter, or 0
};

// What all methods share.
struct method_types {
	struct trace_writer *writer;
	uint32_t integer, real, string; // each is 0 until it is needed
};

struct method_signature {
	const char *parameters; // as in a question
	const struct value_specs *specs;
	bool wants_all; // as for -a
	unsigned tested; // the N of a condition's argN, or 0
};

// Fails if a spec cannot be carried out, and follows the others.
struct error *method_extraction_compile(struct method_extraction *entry,
					struct method_extraction *exit,
					const struct method_signature *signature,
					struct trace_writer *writer);

// Appends a note, if there are values. Whatever the words hold is safe.
// Gives the value of parameter `tested`, from 1, if that is an integer; otherwise NULL.
const uint64_t *method_extraction_run(const struct method_extraction *extraction,
				      struct raw_words words, unsigned tested,
				      struct method_types *types, struct buffer *note);
