// Errors that point at the character that is wrong.
#pragma once

#include "base/error.h"

// Where a parser found a mistake, in the text that it was given.
struct blame {
	const char *at;
	// The spec is well formed, but asks for what cannot be. uftrace passes over such a one.
	bool is_tolerable;
};

// Notes the place, and returns the error.
static inline struct error *blame_on(struct blame *blame, const char *at, struct error *err)
{
	if (err)
		blame->at = at;
	return err;
}

// Cuts off the next part that is not blank, without the blanks around it. NULL after the last.
char *cut_part(char **rest, const char *separators);

// Parses each part of an option's value, or one empty part if it has none. A parser may cut its
// part up, and blames a place in it. The error then shows the value, with a caret under that place.
struct error *parse_parts(const char *option, const char *value, const char *separators,
			  struct error *(*parse)(void *context, char *part, struct blame *blame),
			  void *context);
