// One filter, trigger or argument spec: a pattern, and what is to happen where it matches.
#pragma once

#include "abi/scope.h"
#include "filter/pattern.h"
#include "filter/value_spec.h"

enum color {
	COLOR_NONE,
	COLOR_RED,
	COLOR_GREEN,
	COLOR_BLUE,
	COLOR_YELLOW,
	COLOR_MAGENTA,
	COLOR_CYAN,
	COLOR_BOLD,
	COLOR_GRAY,
};

// What is recorded with a call, besides its times.
enum capture_flag {
	CAPTURE_ARGUMENTS = 1 << 0,
	CAPTURE_FLOAT_ARGUMENTS = 1 << 1,
	CAPTURE_RESULT = 1 << 2,
	CAPTURE_FIRST_READING = 1 << 3, // shifted by an enum reading_kind
	CAPTURE_CALLSITE = CAPTURE_FIRST_READING << 7, // as READS_CALLSITE
	CAPTURE_VALUES = CAPTURE_FIRST_READING - 1,
	CAPTURE_READINGS = CAPTURE_CALLSITE - CAPTURE_FIRST_READING,
};

// All that the rules say about one function.
struct treatment {
	struct action action;
	enum color color;
	uint32_t least_size; // with ACTION_SIZE
	uint64_t threshold; // with ACTION_TIME
	uint64_t slower; // with ACTION_SLOWER
	struct condition condition; // with ACTION_CONDITION
	uint32_t captures;
};

struct rule {
	char option;
	struct pattern pattern;
	char *module; // a prefix of its file name, "plt" for library calls, or NULL
	struct treatment treatment;
	struct value_specs specs;
	uint32_t cleared_actions, cleared_captures; // what it takes back of earlier rules
	bool has_action;
	bool matched;
	bool name_matched; // if only in another module
};

struct rule_parser {
	enum match_type match;
	enum demangle_style demangle;
	bool lenient; // a spec that is out of range is passed over, and is no error
	struct strings *passed_over; // gets the reason for each part that has no effect
};

// PATTERN[@WORD,...], for the rule's `option`. Cuts `text` up. Call rule_deinit() after an error too.
struct error *rule_parse(struct rule *rule, char *text, const struct rule_parser *parser,
			 struct blame *blame);
void rule_deinit(struct rule *rule);

// FUNC@kernel
bool rule_is_for_kernel(const struct rule *rule);

void rule_add_spec(struct rule *rule, struct value_spec spec);
// Asks for the arguments, the result or both, as far as their types are known.
void rule_add_known_values(struct rule *rule);

// The CAPTURE_* that a spec asks for.
uint32_t captures_of_spec(const struct value_spec *spec);
