// The file of --opt-file.
#pragma once

#include "base/array.h"
#include "base/error.h"

// Appends its words. Blanks and line ends separate them, quotes join them, and # starts a comment.
// A backslash is an ordinary character, as patterns need, except at the end of a line.
struct error *option_file_read(const char *path, struct strings *words);
struct error *option_file_split(const uint8_t *bytes, size_t size, struct strings *words);
