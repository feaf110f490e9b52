#include "cli/commands.h"

#include "base/text.h"

// clang-format off
const struct command commands[] = {
	{ "record", FOR_RECORD, command_record, "PROGRAM [ARGUMENT...]",
	  "Run a program and save its trace",
	  "patch filter notrace depth time-filter argument retval kernel attach ring summary",
	  { "-F handle_request -t 1ms ./server", "-P . -A parse@arg1/s ./built-without-pg", "python3 app.py" } },
	{ "replay", FOR_REPLAY, command_replay, "[--slowest N FUNC]",
	  "Print a trace as a call graph",
	  "filter notrace depth time-filter time-range tid output-fields srcline fold slowest follow",
	  { "-D 3 -t 100us", "-d other.data -F parse --srcline", "--slowest 3 handle_request" } },
	{ "live", FOR_LIVE, command_live, "PROGRAM [ARGUMENT...]",
	  "Record and replay, keeping no trace (the default)",
	  "patch filter notrace depth time-filter auto-args kernel attach stream report record",
	  { "-N '^std::' ./program", "--stream -D 2 ./server", "-a ruby app.rb" } },
	{ "report", FOR_REPORT, command_report, "",
	  "Print counts and times for each function",
	  "sort output-fields filter notrace task histogram diff fail-above compensate",
	  { "-f +p50,p99 -s self", "--histogram handle_request", "-d baseline --diff candidate --fail-above 10%" } },
	{ "graph", FOR_GRAPH, command_graph, "[FUNC]",
	  "Print the call tree, with counts and times",
	  "depth time-filter notrace output-fields callers task diff srcline",
	  { "-f +self -t 1ms handle_request", "--callers malloc", "-d baseline --diff candidate" } },
	{ "dump", FOR_DUMP, command_dump, "",
	  "Export a trace for other tools, or as a flame graph",
	  "format output-file filter notrace time-filter time-range tid",
	  { "--format=perfetto -o server.pftrace", "-o flames.svg", "--format=csv -F parse" } },
	{ "info", FOR_INFO, command_info, "[PROGRAM]",
	  "Describe a trace and the machine that recorded it",
	  "data task symbols system",
	  { "--task", "--symbols ./server" } },
	{ "tui", FOR_TUI, command_tui, "",
	  "Explore a trace on the terminal",
	  "data filter notrace depth time-filter report sort output-fields",
	  { "-t 10us", "--report -s self" } },
	{ "html", FOR_HTML, command_html, "",
	  "Write a trace as one web page, with a timeline and a flame graph",
	  "data output-file filter notrace time-range tid",
	  { "-o server.html", "-r 1s~2s -o second.html" }, .ours_alone = true },
	{ "script", FOR_SCRIPT, command_script, "-S FILE [ARGUMENT...]",
	  "Run a Python or Lua script over a trace",
	  "script data filter notrace time-filter record",
	  { "-S check.py -F handle_request", "-S count.lua --record ./server" } },
	{ "convert", FOR_CONVERT, command_convert, "--to=FORMAT -o DIR",
	  "Write a trace in uftrace's format, or one of uftrace's in ours",
	  "to data output-file compress",
	  { "--to=uftrace -o uftrace.data", "--to=callsight -d uftrace.data -o callsight.data" }, .ours_alone = true },
	{ "top", FOR_TOP, command_top, "PROGRAM [ARGUMENT...]",
	  "Show the busiest functions as the program runs",
	  "attach patch filter notrace sort interval limit batch budget",
	  { "--attach 1234 -P .", "-s call python3 app.py" }, .ours_alone = true },
	{ "snapshot", FOR_SNAPSHOT, command_snapshot, "PID",
	  "Save the newest events of a recording with --ring",
	  "",
	  { "1234" }, .ours_alone = true },
	{ "calls", FOR_CALLS, command_calls, "PID [INTERVAL] | [INTERVAL] -- COMMAND",
	  "Count and time the calls of a process or a command",
	  "language top latency syscalls milliseconds repeat data format",
	  { "-L -T 10 1234", "--repeat 1234 5", "-L -- python3 app.py" }, .ours_alone = true },
	{ "flow", FOR_FLOW, command_flow, "PID | -- COMMAND",
	  "Print the calls of a process or a command as they happen",
	  "language method class data format",
	  { "-C java/lang/Thread 1234", "-M handle -- ruby app.rb" }, .ours_alone = true },
	{ "objnew", FOR_OBJNEW, command_objnew, "PID [INTERVAL] | [INTERVAL] -- COMMAND",
	  "Count the allocations of a process or a command",
	  "language top-count top-size data format",
	  { "-S 10 1234 1", "-C 5 -- java -jar app.jar" }, .ours_alone = true },
	{ "doctor", FOR_DOCTOR, command_doctor, "[PID|PROGRAM]",
	  "Say what can be traced here, and what would enable the rest",
	  "verbose",
	  { "1234", "./app.py" }, .ours_alone = true },
	{ "recv", FOR_RECV, command_recv, "",
	  "Receive the traces that `record --host` sends",
	  "data port listen token-file run-cmd max-trace-size",
	  { "-d incoming --listen all --token-file token", "--run-cmd 'callsight report -d \"$CALLSIGHT_TRACE\"'" } },
	{},
};
// clang-format on

const struct command *command_find(const struct persona *persona, const char *word)
{
	for (const struct command *command = commands; command->name; command++) {
		if (text_equal(command->name, word) &&
		    (persona->own_commands || !command->ours_alone))
			return command;
	}
	return NULL;
}

bool command_is(const struct settings *settings, unsigned bits)
{
	return bits & (settings->command ? settings->command->bit : FOR_LIVE);
}

unsigned command_bits(const struct command *command)
{
	if (!command)
		return 0;
	return command->bit | (command->bit & RECORDING ? FOR_ATTACH : 0);
}

char *invocation_of(const struct persona *persona, const struct command *command)
{
	return command && !persona->command ? xasprintf("%s %s", persona->name, command->name) :
					      xstrdup(persona->name);
}
