// A trace in the formats that other tools read. Each has a file in view/dump/.
#pragma once

#include "analysis/selection.h"
#include "base/output.h"

struct dump_options {
	const char *program_name; // ours
	uint64_t sample_time; // for folded stacks; 0 to choose one
	bool hexadecimal; // the raw format also shows the bytes
	bool unix_times; // Chrome's timestamps count from 1970
	bool nest_fibers;
};

struct dump;

struct dump_format {
	const char *name;
	const char *suffixes; // of the files that have it, with blanks between them
	void (*write)(struct dump *dump);
	bool is_binary;
	bool is_of_tree; // it needs no events
};

// Ends with a zeroed row.
extern const struct dump_format dump_formats[];

// By its name; with none, by the suffix of `path`; with neither, or an unknown suffix, the raw one.
struct error *dump_format_find(const char *name, const char *path, const struct dump_format **ret);

void dump_trace(struct selection *selection, const struct dump_format *format,
		const struct dump_options *options, struct output *out);
