// -h, --help, --usage and --version, made from the tables of commands and options.
#pragma once

#include "cli/settings.h"

// Prints what settings->help asks for. For a command, the help has only its own options.
struct error *help_print(const struct settings *settings);
