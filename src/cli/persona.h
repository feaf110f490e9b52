// One binary answers to several names. Where uftrace's users need another default, it is a row
// here. Each of bcc's names stands for one command.
#pragma once

#include "view/report.h"

struct persona {
	const char *name;
	const char *version; // as --version prints it, after the name
	const char *warning_prefix;
	const char *command, *language; // that the name stands for, or NULL
	const char *directory;
	const char *fallback_directory; // for analysis, or NULL
	struct diff_policy diff_policy;
	bool classic_reports; // the layouts of uftrace's first manual
	bool own_commands; // takes all of our command words as commands, not just uftrace's ten
	bool lenient; // ignores stray operands, and options that the command has no use for
	bool uftrace_statuses;
	bool uftrace_counts; // a forked child's returns, and both halves of a library call, are calls
	bool nest_fibers;
	bool unix_times; // in Chrome's JSON, whose readers then lose the nanoseconds
	unsigned value_style;
};

const struct persona *persona_for(const char *invoked_as);
// The trace to read when none is named.
const char *persona_trace_to_read(const struct persona *persona);
// For advice that names a command, which bcc's names do not take.
const char *persona_name_for_commands(const struct persona *persona);
