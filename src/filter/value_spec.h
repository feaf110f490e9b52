// What -A and -R ask for, and conditions on arguments.
#pragma once

#include "abi/capture.h"
#include "base/array.h"
#include "filter/blame.h"

enum spec_subject {
	SPEC_ARGUMENT, // argN
	SPEC_FLOAT_ARGUMENT, // fpargN
	SPEC_RESULT,
	// Whatever debug information, or the table of library functions, knows of.
	SPEC_KNOWN_ARGUMENTS,
	SPEC_KNOWN_RESULT,
};

enum { FORMAT_FOLLOW = '*' };

struct value_spec {
	enum spec_subject subject;
	unsigned number; // N
	char format; // a letter, FORMAT_FOLLOW, or 0 if none was given
	unsigned size; // in bytes, or 0 if none was given
	char *type_name; // of /e:NAME or /tSIZE:NAME, or NULL
	struct place places[MOST_PLACES]; // after a %
	bool is_exact; // its pattern is a plain name
};

struct value_specs {
	ARRAY_FIELDS(struct value_spec);
};

static inline bool spec_is_result(const struct value_spec *spec)
{
	return spec->subject == SPEC_RESULT || spec->subject == SPEC_KNOWN_RESULT;
}

static inline bool spec_is_known(const struct value_spec *spec)
{
	return spec->subject == SPEC_KNOWN_ARGUMENTS || spec->subject == SPEC_KNOWN_RESULT;
}

// Whether the word is meant as a value, and not as an action or a module.
bool is_value_spec(const char *word);

// argN[/FORMAT][%PLACE], fpargN[/SIZE][%PLACE] or retval[/FORMAT]. The caller frees type_name.
struct error *parse_value_spec(const char *text, struct value_spec *spec, struct blame *blame);

// argN[/FORMAT] OP NUMBER. Without a size in the format, condition->size is 0.
struct error *parse_condition(const char *text, struct condition *condition, struct blame *blame);
