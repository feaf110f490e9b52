// Text that came from users and their programs.
#pragma once

#include "base/array.h"

// A copy that is safe on a terminal: control characters (C0, DEL, C1, bidirectional overrides)
// and bytes that are not UTF-8, or not allowed in XML, become \xNN.
char *text_printable(const char *text);

// The length of the character at the start of `size` bytes, or 0 if it is not safe in that sense.
size_t text_character_length(const char *bytes, size_t size);

static inline bool text_continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

size_t text_count_characters(const char *text);

// As UTF-8, in up to four bytes. Returns the end.
char *text_encode_character(char *at, uint32_t code);

// Appends the parts between separators, without the blanks around them. Skips empty parts.
void text_split(const char *text, const char *separators, struct strings *parts);

char *text_join(char *const *words, size_t count, const char *separator);

static inline bool text_equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

// Moves `at` past the prefix, if that is there.
static inline bool text_skip(const char **at, const char *prefix)
{
	bool is_there = text_starts_with(*at, prefix);

	*at += is_there ? strlen(prefix) : 0;
	return is_there;
}

// Finds the candidates that a mistyped word most likely meant.
struct suggestions {
	const char *word;
	struct {
		char *text;
		size_t distance;
	} best[3];
};

void suggestions_offer(struct suggestions *suggestions, const char *candidate);

// "a, b or c", or NULL when nothing was near. Releases the suggestions.
char *suggestions_finish(struct suggestions *suggestions);
