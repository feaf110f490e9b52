#include "cli/options.h"

#include "cli/setters.h"

#define KEEPING (FOR_RECORD | FOR_LIVE)
#define REPLAYING (FOR_REPLAY | FOR_LIVE)
#define ANALYSING (FOR_REPLAY | FOR_LIVE | FOR_REPORT | FOR_GRAPH)
#define SELECTING (ANALYSING | FOR_DUMP | FOR_SCRIPT | FOR_TUI | FOR_HTML)
#define FILTERING (FOR_RECORD | FOR_TOP | FOR_ATTACH | SELECTING)
#define ALL (FILTERING | FOR_INFO | FOR_CONVERT | FOR_RECV)
#define SENDING KEEPING

const struct option_row *options_of(const struct command *command)
{
	return command && (command->bit & PROBING) ? probe_option_rows : option_rows;
}

bool option_is_listed(const struct option_row *row, unsigned bits)
{
	if (!row->help || !(bits ? row->commands & bits : !!row->set))
		return false;
	for (const struct option_row *own = row + 1; row->set && own->name && !own->set; own++) {
		if (own->commands & bits)
			return false;
	}
	return true;
}

#define FILTERS(field) AT(selection.filters.field)

// clang-format off
const struct option_row option_rows[] = {
	{ "data", 'd', "DIR", ALL, set_directory, AT(directory), "The trace's directory" },
	{ "data", 'd', "DIR", FOR_RECORD, .help = "Where the trace goes; an earlier one moves to\nDIR.old. With --host: its name there" },
	{ "data", 'd', "DIR", FOR_LIVE, .help = "With --record: where the trace goes" },
	{ "data", 'd', "DIR", FOR_REPORT | FOR_GRAPH, .help = "The trace to read; several are merged" },
	{ "data", 'd', "DIR", FOR_TOP, .help = NULL },
	{ "data", 'd', "DIR", FOR_RECV, .help = "Where the traces go that arrive" },

	{ "filter", 'F', "FUNC", FILTERING, set_rule, 0, "Only FUNC and what it calls" },
	{ "notrace", 'N', "FUNC", FILTERING, set_rule, 0, "Not FUNC, nor what it calls" },
	{ "caller-filter", 'C', "FUNC", FILTERING, set_rule, 0, "Only FUNC and the calls that lead to it" },
	{ "hide", 'H', "FUNC", FILTERING, set_rule, 0, "Not FUNC, but still what it calls" },
	{ "trigger", 'T', "FUNC@ACTION", FILTERING, set_rule, 0, "Act when FUNC is called" },
	{ "depth", 'D', "DEPTH", FILTERING, set_count, FILTERS(depth), "Only this many levels" },
	{ "time-filter", 't', "TIME", FILTERING, set_threshold, 0, "Only calls that take this long" },
	{ "time-range", 'r', "START~STOP", FILTERING, set_range, 0, "Only this part of the run" },
	{ "size-filter", 'Z', "SIZE", FILTERING, set_least_size, FILTERS(least_size), "No function of fewer bytes" },
	{ "loc-filter", 'L', "LOCATION", FILTERING, set_rule, 0, "Only functions of this file; FILE@hide: not" },
	{ "match", 0, "TYPE", FILTERING, set_match, FILTERS(match), "Patterns are regex (default) or glob" },
	{ "no-libcall", 0, NULL, FILTERING, set_flag, FILTERS(no_libcall), "No library calls" },
	{ "trace", 0, "on|off", FILTERING, set_trace, FILTERS(start_off), "The state before any trace_on trigger" },
	{ "disable", 0, NULL, FILTERING, set_trace, FILTERS(start_off), NULL },
	{ "demangle", 0, "TYPE", ALL & ~(FOR_CONVERT | FOR_RECV), set_demangle, FILTERS(demangle), "C++ and Rust names: simple (default), full, no" },
	{ "srcline", 0, NULL, FILTERING, set_flag, AT(selection.source_lines), "The file and line of each function" },
	{ "with-syms", 0, "DIR", ALL & ~(FOR_CONVERT | FOR_RECV), set_path, AT(selection.symbol_directory), "Names from .sym files, or another trace" },
	{ "tid", 0, "TID,...", SELECTING, set_tids, 0, "Only these threads" },

	{ "patch", 'P', "FUNC", RECORDING, set_patch, 0, "Hook FUNC, or FUNC@LIBRARY, with no rebuild" },
	{ "unpatch", 'U', "FUNC", RECORDING, set_patch, 0, "Leave FUNC without a hook" },
	{ "argument", 'A', "FUNC[@SPEC]", KEEPING, set_capture, 0, "Record arguments: all, or as in arg1,arg2/s" },
	{ "retval", 'R', "FUNC[@SPEC]", KEEPING, set_capture, 0, "Record the return value: as in retval/x" },
	{ "auto-args", 'a', NULL, KEEPING, set_flag, AT(record.values.known), "Record all values whose types are known" },
	{ "max-string", 0, "BYTES", KEEPING, set_longest_string, 0, "Keep this much of a string (default: 98)" },
	{ "watch", 'W', "cpu|var:NAME", KEEPING, set_capture, 0, "Show where the CPU or a variable changes" },
	{ "signal", 0, "SIGNAL@ACTION", RECORDING, set_capture, 0, "On that signal: trace_on, trace_off or finish" },

	{ "nest-libcall", 'l', NULL, RECORDING, set_flag, AT(record.nested_library_calls), "Also the calls between libraries" },
	{ "force", 0, NULL, RECORDING, set_flag, AT(record.force), "Run a program that has no hooks" },
	{ "compress", 0, NULL, KEEPING | FOR_CONVERT, set_flag, AT(record.compress), "Compress the trace with zstd" },
	{ "when-full", 0, "wait|drop", RECORDING, set_when_full, AT(record.drop_when_full), "If the recorder falls behind (default: wait;\nwith --attach, drop)" },
	{ "clock", 0, "CLOCK", RECORDING, set_clock, AT(record.clock), "mono (default), mono_raw, boot, realtime" },
	{ "time", 0, NULL, RECORDING, set_flag, AT(record.print_time), "Print the program's running time" },
	{ "no-randomize-addr", 0, NULL, RECORDING, set_flag, AT(record.fixed_addresses), "Turn off address randomisation" },
	{ "libmcount-path", 0, "DIR", RECORDING, set_text, AT(record.runtime_directory), "Look for libcallsight.so here first" },
	{ "max-stack", 0, "DEPTH", RECORDING, set_count, AT(record.trimming.max_stack), "Record no call that is deeper" },
	{ "estimate-return", 'e', NULL, RECORDING, set_flag, AT(record.trimming.estimates_returns), "Hook no return, and estimate its time" },
	{ "keep-pid", 0, NULL, KEEPING, set_flag, AT(record.keep_pid), "Run the program under our own pid" },
	{ "agent", 'g', NULL, RECORDING, set_flag, AT(record.agent), "Let -p change the filters while it runs" },
	{ "pid", 'p', "PID", KEEPING, set_count, AT(agent_pid), "Send the filters to a program run with -g" },
	{ "rt-prio", 0, "NUMBER", RECORDING, set_number, AT(record.priority), NULL },
	{ "nop", 0, NULL, KEEPING, set_flag, AT(record_nothing), NULL },
	{ "record", 0, NULL, SELECTING | FOR_INFO, set_flag, AT(record_first), "Record a program first, and keep its trace" },
	{ "record", 0, NULL, FOR_LIVE, .help = "Keep the trace" },
	{ "script", 'S', "FILE", RECORDING | FOR_ATTACH | FOR_SCRIPT, set_path, AT(script), "Call this Python or Lua script for each call" },
	{ "report", 0, NULL, FOR_LIVE | FOR_TUI, set_flag, AT(live_report), "Show the report before the call graph" },
	{ "report", 0, NULL, FOR_TUI, .help = "Open on the report" },

	{ "ring", 0, "SIZE", KEEPING, set_bound, AT(record.keeping.ring_size), "Keep only the newest events, in memory" },
	{ "max-snapshots", 0, "N", FOR_RECORD, set_count, AT(record.keeping.max_snapshots), "With --ring: save no more (default: 10)", true },
	{ "max-size", 0, "SIZE", KEEPING, set_bound, AT(record.keeping.max_size), "Drop the oldest events beyond this size", true },
	{ "summary", 0, NULL, FOR_RECORD, set_flag, AT(record.keeping.summary), "Keep counts and times, and no events", true },
	{ "budget", 0, "PERCENT", RECORDING, set_budget, 0, "Unpatch hot functions to add no more: 10%", true },
	{ "stream", 0, NULL, FOR_LIVE, set_flag, AT(streams), "Print the calls as they happen", true },
	{ "follow", 0, NULL, FOR_REPLAY, set_flag, AT(streams), "Go on printing until the recording ends", true },
	{ "interval", 0, "TIME", FOR_TOP, set_interval, 0, "Between two tables (default: 1s)", true },
	{ "limit", 0, "N", FOR_TOP, set_count, AT(top.limit), "The rows of a printed table (default: 20)", true },
	{ "batch", 0, NULL, FOR_TOP, set_flag, AT(top.batch), "Print the tables, as into a pipe", true },

	{ "attach", 0, "PID", RECORDING, set_count, AT(record.attach.pid), "Trace a process that is running, until Ctrl-C" },
	{ "language", 0, "NAME", RECORDING | FOR_ATTACH, set_text, AT(record.language.name), "%s; none for native code alone (default: detect it)" },
	{ "own-code", 0, "DIR", RECORDING, set_own_code, 0, "Code under DIR is yours, and no library" },
	{ "allocs", 0, NULL, RECORDING, set_flag, AT(record.language.allocations), "Also allocations, for objnew -d" },
	{ "allocs", 0, NULL, FOR_TOP, .help = NULL },
	{ "duration", 0, "TIME", FOR_ATTACH, set_duration, 0, "With --attach: stop after this long" },
	{ "via", 0, "bpf|inject", FOR_ATTACH, set_via, AT(record.attach.via), "With --attach: by probes, or by hooks put into\nthe process (default: probes where they work)" },

	{ "host", 0, "HOST", SENDING, set_host, AT(net.host), "Send the trace to recv on that machine" },
	{ "port", 0, "PORT", SENDING | FOR_RECV, set_port, 0, "Where recv listens (default: 8090)" },
	{ "token-file", 0, "FILE", SENDING | FOR_RECV, set_path, AT(net.token_file), "Use TLS, with this token on both sides", true },
	{ "protocol", 0, "NAME", SENDING, set_protocol, AT(net.speaks_uftrace), "callsight (default), or uftrace for its own recv", true },
	{ "retry-time", 0, "TIME", SENDING, set_seconds, AT(net.retry_time), "How long to await a lost link (default: 10s)", true },
	{ "send", 0, "DIR", FOR_RECORD, set_path, AT(net.stored_trace), "Send this trace, or the unsent rest of one", true },
	{ "listen", 0, "ADDRESS,...", FOR_RECV, add_to_list, AT(net.listen), "Addresses, or all (default: both loopbacks)", true },
	{ "run-cmd", 0, "COMMAND", FOR_RECV, set_text, AT(net.command), "Run this for each whole trace, $CALLSIGHT_TRACE" },
	{ "max-trace-size", 0, "SIZE", FOR_RECV, set_trace_limit, 0, "Take no more of one trace (default: 64G)", true },
	{ "max-senders", 0, "NUMBER", FOR_RECV, set_count, AT(net.most_senders), "Serve no more at once (default: 256)", true },
	{ "idle-timeout", 0, "TIME", FOR_RECV, set_idle_time, AT(net.idle_time), "Hang up on a silent sender (default: 60s)", true },

	{ "kernel", 'k', NULL, FOR_RECORD | FOR_TOP | SELECTING, set_flag, AT(selection.kernel.is_asked_for), "Also the kernel's functions, or system calls" },
	{ "kernel-depth", 'K', "DEPTH", FOR_RECORD | FOR_TOP | SELECTING, set_count, AT(selection.kernel.depth), "So many levels of the kernel (recorded: 1)" },
	{ "kernel-full", 0, NULL, FOR_RECORD | FOR_TOP | SELECTING, set_flag, AT(selection.kernel.full), "Also the kernel's calls outside the program's" },
	{ "kernel-skip-out", 0, NULL, FOR_RECORD | FOR_TOP | SELECTING, set_flag, AT(record.kernel.skips_outer), "Store no kernel call outside the program's" },
	{ "kernel-only", 0, NULL, FOR_RECORD | FOR_TOP | SELECTING, set_flag, AT(selection.kernel.only), "Show no function but the kernel's" },
	{ "syscalls", 0, NULL, RECORDING, set_flag, AT(record.kernel.syscalls), "System calls, and no other kernel function" },
	{ "kernel-buffer", 0, "SIZE", RECORDING, set_kernel_buffer, 0, "The kernel's buffer for each CPU" },
	{ "event", 'E', "EVENT", RECORDING, set_event, 0, "Record an SDT probe, PROVIDER:NAME, or a\ntracepoint, SYSTEM:EVENT@kernel" },
	{ "Event", 0, "EVENT", RECORDING, set_event, 0, NULL },
	{ "list-event", 0, NULL, RECORDING, set_flag, AT(lists_events), "List what -E can name, and run nothing" },
	{ "no-sched", 0, NULL, FILTERING, set_flag, AT(selection.kernel.no_sched), "Not the time off the CPU" },
	{ "no-sched-preempt", 0, NULL, FILTERING, set_flag, AT(selection.kernel.no_preemption), "Not the time lost to pre-emptions" },

	{ "output-fields", 'f', "FIELD,...", ANALYSING | FOR_TUI | FOR_TOP, set_text, AT(fields), "The columns; +FIELD adds one; all, none" },
	{ "format", 0, "FORMAT", ANALYSING | FOR_DUMP, set_text, AT(format), "normal or html" },
	{ "format", 0, "FORMAT", FOR_REPORT, .help = "normal, html, csv or json" },
	{ "format", 0, "FORMAT", FOR_DUMP, .help = "%s; or by the suffix of -o FILE" },
	{ "output-file", 'o', "FILE", ANALYSING | FOR_DUMP | FOR_HTML | FOR_CONVERT, set_path, AT(output_file), "Write to this file", true },
	{ "output-file", 'o', "DIR", FOR_CONVERT, .help = "The new directory" },
	{ "no-args", 0, NULL, SELECTING, set_flag, AT(selection.notes.no_values), "No arguments or return values" },
	{ "no-event", 0, NULL, FILTERING, set_flag, AT(selection.notes.no_points), "No events: the scheduler's, read=, -W" },
	{ "event-full", 0, NULL, SELECTING, set_flag, AT(selection.notes.outer_points), "Also the events outside every call" },
	{ "fold", 0, NULL, REPLAYING, set_flag, AT(replay.fold), "A run of like calls once, with a count" },
	{ "slowest", 0, "N", FOR_REPLAY, set_count, AT(replay.slowest), "Only the N slowest calls of FUNC" },
	{ "libname", 0, NULL, REPLAYING | FOR_TUI, set_flag, AT(selection.library_names), "The library of each library call" },
	{ "no-callsite", 0, NULL, REPLAYING, set_flag, AT(replay.no_callsite), "Not where calls came from" },
	{ "no-merge", 0, NULL, REPLAYING, set_flag, AT(replay.no_merge), "Two lines even for a call with no callees" },
	{ "no-comment", 0, NULL, REPLAYING, set_flag, AT(replay.no_comment), "No name after a closing brace" },
	{ "flat", 0, NULL, REPLAYING, set_flag, AT(replay.flat), "One line for each event, not indented" },
	{ "task-newline", 0, NULL, REPLAYING, set_flag, AT(replay.task_newline), "A blank line where the thread changes" },
	{ "column-view", 0, NULL, REPLAYING, set_flag, AT(replay.column_view), "Each thread in a column of its own" },
	{ "column-offset", 0, "DEPTH", REPLAYING, set_number, AT(replay.column_offset), "The distance between columns (default: 8)" },

	{ "sort", 's', "KEY,...", FOR_REPORT | FOR_LIVE | FOR_TUI | FOR_TOP, set_text, AT(report.sort), "Sort by these fields, or by func" },
	{ "avg-total", 0, NULL, FOR_REPORT | FOR_LIVE, set_average, 0, "The mean, least and most total time" },
	{ "avg-self", 0, NULL, FOR_REPORT | FOR_LIVE, set_average, 0, "The mean, least and most self time" },
	{ "histogram", 0, "FUNC", FOR_REPORT, set_text, AT(report.histogram), "How the times of its calls are spread", true },
	{ "compensate", 0, NULL, FOR_REPORT, set_flag, AT(selection.compensate), "Subtract the measured cost of tracing" },
	{ "callers", 0, NULL, FOR_GRAPH, set_flag, AT(graph.callers), "The inverted tree: who calls each function", true },
	{ "task", 0, NULL, FOR_REPORT | FOR_GRAPH | FOR_INFO, set_flag, AT(tasks), "One row for each thread" },
	{ "task", 0, NULL, FOR_GRAPH | FOR_INFO, .help = "The tree of processes and threads" },
	{ "threads", 0, NULL, FOR_REPORT, set_threads, AT(report.subject), "As --task, with each thread's first function" },
	{ "diff", 0, "DIR", FOR_REPORT | FOR_GRAPH, set_path, AT(diff_directory), "Compare with another trace" },
	{ "fail-above", 0, "PERCENT", FOR_REPORT, set_gate, 0, "Status 3 if the other is so much worse: 10%" },
	{ "fail-floor", 0, "TIME", FOR_REPORT, set_floor, 0, "Growth that never fails (default: 1ms)" },
	{ "diff-policy", 0, "POLICY,...", FOR_REPORT, set_policy, 0, "[no-]abs, [no-]percent, compact, full" },
	{ "sort-column", 0, "0|1|2", FOR_REPORT, set_sort_column, AT(report.sort_column), "Sort a diff by base, other or difference" },
	{ "chrome", 0, NULL, FOR_DUMP, set_own_name, AT(format), "The same as --format=chrome" },
	{ "flame-graph", 0, NULL, FOR_DUMP, set_own_name, AT(format), "The same as --format=flame-graph" },
	{ "graphviz", 0, NULL, FOR_DUMP, set_own_name, AT(format), "The same as --format=graphviz" },
	{ "mermaid", 0, NULL, FOR_DUMP, set_own_name, AT(format), "The same as --format=mermaid" },
	{ "sample-time", 0, "TIME", FOR_DUMP, set_period, AT(dump.sample_time), "What one count of --flame-graph stands for" },
	{ "to", 0, "FORMAT", FOR_CONVERT, set_text, AT(target_format), "The format to write: uftrace or callsight", true },
	{ "symbols", 0, NULL, FOR_INFO, set_flag, AT(symbols), "The program's functions" },
	{ "system", 0, NULL, FOR_INFO, set_flag, AT(system), "This machine, with no trace" },

	{ "opt-file", 0, "FILE", ALL | FOR_SNAPSHOT, set_option_file, 0, "Read more options from FILE" },
	{ "color", 0, "WHEN", ALL | FOR_SNAPSHOT, set_color, AT(color), "yes, no or auto (default)" },
	{ "no-pager", 0, NULL, ALL | FOR_SNAPSHOT, set_flag, AT(no_pager), "Do not use a pager" },
	{ "logfile", 0, "FILE", ALL | FOR_SNAPSHOT, set_path, AT(log_file), "Write warnings and debug messages here" },
	{ "verbose", 'v', NULL, ALL | FOR_SNAPSHOT, set_louder, AT(verbosity), "Debug messages; repeat for more (also --debug)" },
	{ "debug", 0, NULL, ALL | FOR_SNAPSHOT, set_louder, AT(verbosity), NULL },
	{ "debug-domain", 0, "NAME[:LEVEL],...", ALL | FOR_SNAPSHOT, add_to_list, AT(debug_domains), "Debug messages of these parts" },
	{ "help", 0, NULL, ALL | FOR_SNAPSHOT, set_help, AT(help), "This help; -h gives the gist on one screen" },
	{ "help", 'h', NULL, ALL | FOR_SNAPSHOT, set_short_help, AT(help), NULL },
	{ "help", '?', NULL, ALL | FOR_SNAPSHOT, set_short_help, AT(help), NULL },
	{ "usage", 0, NULL, ALL | FOR_SNAPSHOT, set_usage, AT(help), "A short usage message" },
	{ "version", 'V', NULL, ALL | FOR_SNAPSHOT, set_version, AT(help), "The version" },

	{ "buffer", 'b', "SIZE", RECORDING, accept_unused, 0, NULL },
	{ "num-thread", 0, "NUMBER", RECORDING, accept_unused, 0, NULL },
	{ "libmcount-single", 0, NULL, RECORDING, accept_unused, 0, NULL },
	{ "no-pltbind", 0, NULL, RECORDING, accept_unused, 0, NULL },

	{},
};
// clang-format on
