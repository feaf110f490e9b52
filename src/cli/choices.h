// The words that options take, for help and completion. Formats and languages are listed by the
// tables that define them.
#pragma once

#include "cli/options.h"

// Appends those of the option of that name, for a command with these bits. Appends none if it takes
// any text, or spells its words out as "on|off" does.
void list_choices(const char *option, unsigned bits, struct strings *words);

// The row's help, which it must have, with the formats or the languages in the place of "%s". Its
// lines fit the help's column. The caller frees it.
char *option_help(const struct option_row *row);
