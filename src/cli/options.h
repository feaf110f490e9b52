// The table of options. Parsing and help both come from it.
#pragma once

#include "cli/commands.h"

struct option_row {
	const char *name;
	char letter; // or 0
	const char *value; // its name in the help, or NULL if the option takes none
	unsigned commands; // those that have a use for it
	struct error *(*set)(struct settings *settings, const struct option_row *option,
			     const char *value);
	size_t offset; // for the setters that only store: where in struct settings
	const char *help; // NULL to leave it out of the help; see option_help()
	bool only_in_full; // no prefix stands for it, so that another option keeps its own
};

// Each ends with a zeroed row. In the first, the rows with no setter that follow an option give
// some commands their own help, or none. In the second, a letter may have a row for each command.
extern const struct option_row option_rows[], probe_option_rows[];

// The table of a command, or of none.
const struct option_row *options_of(const struct command *command);

// Whether help and completion show this row to the commands of `bits`, or with 0 in general.
bool option_is_listed(const struct option_row *row, unsigned bits);

// The setter of --opt-file, which the parser deals with itself.
struct error *set_option_file(struct settings *settings, const struct option_row *option,
			      const char *value);
