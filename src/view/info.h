// What a trace says about its machine, its threads and its symbols.
#pragma once

#include "base/output.h"
#include "symbols/demangle.h"
#include "trace/reader.h"

void info_print(const struct trace *trace, struct output *out);
void info_print_tasks(const struct trace *trace, struct output *out);

// Those of module 1, which is the program.
void info_print_symbols(const struct catalog *catalog, enum demangle_style style,
			struct output *out);

// For a catalog that holds only the properties of machine_describe().
void info_print_machine(const struct catalog *catalog, struct output *out);
