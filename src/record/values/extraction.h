// Turns the words that the runtime copied at one end of a call into a note. Each function's types
// are compiled once, into what the runtime must copy and a flat list of steps.
#pragma once

#include "record/values/pointers.h"
#include "record/values/wanted.h"
#include "trace/note.h"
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

enum { DEEPEST_GROUP = 12, MOST_PLAIN_FIELDS = 6 };

// The short form of an extraction that takes only integers from the low bytes of registers. They
// are most of all values, and set the recorder's pace.
struct plain_extraction {
	uint64_t head; // the first bytes of its notes
	uint8_t head_size;
	uint8_t length; // of its RAW_VALUES, in words with the header. 0 if it is not plain
	uint8_t count;
	struct plain_field {
		uint8_t word;
		uint8_t unused_bits;
		bool is_signed;
	} fields[MOST_PLAIN_FIELDS];
};

// The most that plain_extraction_run() writes.
enum { PLAIN_NOTE_BYTES = (1 + MOST_PLAIN_FIELDS) * NUMBER_MAX_BYTES };

// Returns the end of the note.
static _inlined_ uint8_t *plain_extraction_run(const struct plain_extraction *plain,
					       const uint64_t *words, uint8_t *at)
{
	const struct plain_field *field = plain->fields, *end = field + plain->count;

	memcpy(at, &plain->head, sizeof(plain->head));
	at += plain->head_size;
	do {
		unsigned unused = field->unused_bits;
		uint64_t bits = words[field->word] << unused;

		at = encode_number(at, field->is_signed ? fold_sign((int64_t)bits >> unused) :
							  bits >> unused);
	} while (++field < end);
	return at;
}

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

struct plain_extraction extraction_shorten(const struct extraction *extraction);

struct raw_words {
	const uint64_t *at;
	size_t count;
};

// Appends a note, if there are values, and leaves `words` at the readings. Whatever they hold is
// safe: false if they are not what the plan asked for.
bool extraction_run(const struct extraction *extraction, struct raw_words *words,
		    struct pointers *pointers, uint32_t image, struct buffer *note);
