// What the hooks share in reading arguments and results.
#pragma once

#include <string.h>

#include "runtime/methods.h"

static inline struct simple_value simple_integer(int64_t number)
{
	return (struct simple_value){ SIMPLE_INTEGER, .integer = number };
}

static inline struct simple_value simple_float(double number)
{
	return (struct simple_value){ SIMPLE_FLOAT, .real = number };
}

static inline struct simple_value simple_string(const char *text, size_t length)
{
	return (struct simple_value){ SIMPLE_STRING, .text = text, length };
}

// One of the language's constants, such as None.
static inline struct simple_value simple_word(const char *word)
{
	return (struct simple_value){ SIMPLE_WORD, .text = word, strlen(word) };
}

// A value that is shown only as its type.
static inline struct simple_value simple_type(const char *name)
{
	return (struct simple_value){ SIMPLE_TYPE, .text = name, strlen(name) };
}
