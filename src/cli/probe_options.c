// The options of the commands that look into a running process. Their letters are bcc's.
#include "base/units.h"
#include "cli/setters.h"

#define TRACING (FOR_CALLS | FOR_FLOW | FOR_OBJNEW)

enum { MOST_ROWS = 1 << 24, LARGEST_RING = 1 << 30 };

static SETTER(set_prefix)
{
	if (strlen(value) > NAME_LIMIT)
		return error_hint(error_usage("only the first %d bytes of a name are read",
					      NAME_LIMIT),
				  "give a shorter prefix");
	return set_text(settings, option, value);
}

static SETTER(set_max_rows)
{
	uint64_t count;

	TRY(parse_number(value, 1, MOST_ROWS, &count));
	settings->probe.max_rows = count;
	return NULL;
}

// The kernel wants a power of two, and whole pages.
static SETTER(set_ring_size)
{
	uint64_t wanted, size = getpagesize();

	TRY(parse_size(value, &wanted));
	if (wanted > LARGEST_RING)
		return error_hint(error_usage("%s is too large", value), "give at most 1G");
	while (size < wanted)
		size *= 2;
	settings->probe.ring_size = size;
	return NULL;
}

// clang-format off
const struct option_row probe_option_rows[] = {
	{ "language", 'l', "LANG", FOR_CALLS, set_text, AT(probe.language), "%s, or none\nfor system calls alone (default: detect it)" },
	{ "language", 'l', "LANG", FOR_FLOW, set_text, AT(probe.language), "%s\n(default: detect it)" },
	{ "language", 'l', "LANG", FOR_OBJNEW, set_text, AT(probe.language), "c, %s (default: detect it)" },

	{ "top", 'T', "TOP", FOR_CALLS, set_number, AT(tally.top), "Only the most frequent, or with -L the slowest" },
	{ "latency", 'L', NULL, FOR_CALLS, set_flag, AT(tally.sorts_by_sum), "Also the time from entry to return" },
	{ "syscalls", 'S', NULL, FOR_CALLS, set_flag, AT(probe.syscalls), "Also system calls; without -l, only those" },
	{ "milliseconds", 'm', NULL, FOR_CALLS, set_flag, AT(tally.in_milliseconds), "Times in ms, not us" },
	{ "repeat", 0, NULL, FOR_CALLS, set_flag, AT(tally.repeats), "A table every INTERVAL seconds, not just one" },

	{ "method", 'M', "PREFIX", FOR_FLOW, set_prefix, AT(probe.method_prefix), "Only methods that start with this" },
	{ "class", 'C', "PREFIX", FOR_FLOW, set_prefix, AT(probe.class_prefix), "Only classes, or files, that start with this" },
	{ "buffer", 0, "SIZE", FOR_FLOW, set_ring_size, 0, "Room for events not yet printed (default: 4M)" },

	{ "top-count", 'C', "TOP", FOR_OBJNEW, set_number, AT(tally.top), "Only the most frequent types" },
	{ "top-size", 'S', "TOP", FOR_OBJNEW, set_number, AT(top_by_size), "Only the types with the most bytes" },

	{ "data", 'd', "DIR", TRACING, set_path, AT(directory), "Read this trace, in place of a process" },
	{ "filter", 'F', "FUNC", TRACING, set_rule, 0, "Only FUNC and what it calls; not with probes" },
	{ "notrace", 'N', "FUNC", TRACING, set_rule, 0, "Not FUNC, nor what it calls; not with probes" },
	{ "nest-libcall", 0, NULL, FOR_CALLS | FOR_FLOW, set_flag, AT(record.nested_library_calls), "With a command or a JVM: also inside libraries" },
	{ "no-libcall", 0, NULL, FOR_CALLS | FOR_FLOW, set_flag, AT(selection.filters.no_libcall), "No library calls; not with probes" },
	{ "own-code", 0, "DIR", FOR_CALLS | FOR_FLOW, set_own_code, 0, "Code under DIR is yours, and no library" },

	{ "output-file", 'o', "FILE", TRACING, set_path, AT(output_file), "Write to this file", true },
	{ "via", 0, "bpf|inject", TRACING, set_via, AT(record.attach.via), "By probes, or by hooks put into the process\n(default: probes where they work)" },
	{ "format", 0, "FORMAT", TRACING, set_text, AT(format), "normal, csv or json" },
	{ "max-rows", 0, "NUMBER", TRACING, set_max_rows, 0, "Room for distinct names (default: 262144)" },
	{ "verbose", 'v', NULL, TRACING, set_louder, AT(verbosity), "Print the attach points and the BPF program" },
	{ "verbose", 'v', NULL, FOR_DOCTOR, set_louder, AT(verbosity), "Also what the kernel says" },
	{ "opt-file", 0, "FILE", PROBING, set_option_file, 0, "Read more options from FILE" },
	{ "help", 0, NULL, PROBING, set_help, AT(help), "This help; -h gives the gist on one screen" },
	{ "help", 'h', NULL, PROBING, set_short_help, AT(help), NULL },
	{ "version", 'V', NULL, PROBING, set_version, AT(help), "The version" },
	{},
};
// clang-format on
