// Where a command's output goes: to the file of -o, to a pager, or to standard output.
#pragma once

#include "cli/settings.h"

// The file of -o. NULL if there is none, and for "-".
const char *destination_file(const struct settings *settings);

// Finds a file of -o that cannot be written before a program is run for it.
struct error *check_destination(const struct settings *settings);

// The file of -o, or else as open_output(). With settings->html, the text becomes a web page.
// No file of `trace`, which may be NULL, is written over, nor one of -d or --diff.
struct error *open_destination(const struct settings *settings, const struct trace *trace,
			       struct output *out);

// Standard output, through a pager if it is a terminal.
void open_output(const struct settings *settings, struct output *out);

// For both. Waits for the pager.
struct error *close_output(struct output *out);

// On standard output.
bool wants_color(const struct settings *settings);
