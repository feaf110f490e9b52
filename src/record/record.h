// Runs a program, or attaches to one, and records its trace.
#pragma once

#include <time.h>

#include "filter/filters.h"
#include "record/keep/keeper.h"
#include "record/kernel/options.h"
#include "record/trimming.h"
#include "trace/writer.h"

enum via { VIA_ANY, VIA_BPF, VIA_INJECT };

struct attach_options {
	pid_t pid; // 0 to start the command
	enum via via;
	bool is_announced; // by an observer
	bool prefers_libraries; // as with -l, unless they would have to be rewritten
	uint64_t duration; // 0 to go on until a signal comes or the process ends
};

struct language_options {
	const char *name; // NULL to detect it
	ARRAY(const char *) own_code; // more paths that are not libraries
	bool allocations, only_allocations;
	bool is_classic; // detect no more than uftrace would
};

enum { DEFAULT_LONGEST_STRING = 98 };

struct value_options {
	ARRAY(struct rule_text) rules; // -A, -R, -W and --signal
	uint32_t longest_string; // 0 for the default
	bool known; // -a
	bool is_classic; // record no more than uftrace would
};

struct record_options {
	char **command; // the program and its arguments, ended by NULL
	struct attach_options attach;
	struct language_options language;
	const char *directory; // NULL to store nothing, and only feed the observers
	const struct trace_sink *sink; // takes the trace where there is no directory; or NULL
	const char *runtime_directory; // searched first, or NULL
	const char *command_line; // ours, for `info`
	const char *version;
	const char *name; // ours, for advice
	struct filter_options filters;
	ARRAY(struct rule_text) patches; // -P and -U, in order
	struct value_options values;
	struct kernel_options kernel;
	struct trace_observer observer;
	const char *symbol_directory; // --with-syms, or NULL
	struct trimming trimming;
	struct keeping_options keeping;
	struct keeper *keeper; // for record() to set
	double budget; // the share that tracing may add to the program's time; 0 for any
	clockid_t clock;
	uint32_t priority; // of the recorder, in real time; or 0
	bool source_lines;
	bool keep_pid;
	bool agent;
	bool force;
	bool nested_library_calls;
	// As uftrace does: a call into an instrumented library shows as a library call, and then
	// as the function.
	bool double_library_calls;
	bool compress;
	bool drop_when_full;
	bool fixed_addresses;
	bool print_time;
};

struct record_result {
	bool ended; // false if a finish trigger or a signal left it running
	int status; // as wait() gives it
	bool incomplete; // the trace could not be written in full
};

struct error *record(const struct record_options *options, struct record_result *result);
