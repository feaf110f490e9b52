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

// Puts two lines before the error's hints: the text, and a caret under byte number `offset`.
struct error *blame_show(struct error *err, const char *text, size_t offset);
