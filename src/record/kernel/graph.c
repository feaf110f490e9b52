// An instance can run function_graph from Linux 6.10 on. Before that there is only the top level,
// which we take if it is idle. Even an instance shares the depth and the graph's filters with it.
#include "record/kernel/graph.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#include "abi/cpu.h"
#include "base/log.h"
#include "base/text.h"
#include "record/procfs.h"
#include "trace/kernel/events.h"

#define TRACER "function_graph"

// The inode of /proc/PID/ns/pid outside every container.
#define FIRST_PID_NAMESPACE 0xeffffffcU

// The same for every entry into the kernel, so the level below them counts as the first.
static const char *const passed_through[] = { KERNEL_ENTRY_WRAPPERS, "exit_to_user_mode_*" };

// What tracing itself makes the kernel do, and the bookkeeping on each way out of it.
static const char *const left_out[] = {
	"syscall_trace_enter*",	     "syscall_exit_*",	"*_perf_sw_event",
	"__perf_event_task_sched_*", "__rseq_handle_*", KERNEL_BOOKKEEPING,
};

// With no blanks at its end; empty if it cannot be read.
static char *read_setting(const struct function_graph *graph, bool is_shared, const char *file)
{
	char *text = instance_read(is_shared ? NULL : graph->instance, file) ?: xstrdup("");

	for (size_t length = strlen(text); length && strchr(" \n", text[length - 1]);)
		text[--length] = 0;
	return text;
}

static bool setting_has(const struct function_graph *graph, bool is_shared, const char *file,
			const char *part)
{
	_cleanup_free_ char *text = read_setting(graph, is_shared, file);

	return strstr(text, part);
}

// An empty list is shown as a comment, or as "no pid".
static bool list_is_empty(const struct function_graph *graph, const char *file)
{
	_cleanup_free_ char *text = read_setting(graph, true, file);

	return !*text || (*text == '#' && !strchr(text, '\n')) || text_equal(text, "no pid");
}

static bool top_level_holds_events(const struct function_graph *graph)
{
	for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
		_cleanup_free_ char *file = xasprintf("per_cpu/cpu%ld/stats", cpu);
		_cleanup_free_ char *text = read_setting(graph, true, file);

		if (*text && !text_starts_with(text, "entries: 0\n"))
			return true;
	}
	return false;
}

// The file that shows that someone else is at work, or NULL.
static const char *find_other_user(const struct function_graph *graph)
{
	static const char *const shared_lists[] = { "set_graph_function", "set_graph_notrace" };
	static const char *const lists[] = { "set_event", "set_ftrace_pid",
					     "set_ftrace_notrace_pid", "set_ftrace_filter",
					     "set_ftrace_notrace" };

	if (setting_has(graph, true, "current_tracer", TRACER) ||
	    !(graph->instance || setting_has(graph, true, "current_tracer", "nop")))
		return "current_tracer";
	for (size_t i = 0; i < ARRAY_SIZE(shared_lists); i++) {
		if (!list_is_empty(graph, shared_lists[i]))
			return shared_lists[i];
	}
	for (size_t i = 0; i < ARRAY_SIZE(lists) && !graph->instance; i++) {
		if (!list_is_empty(graph, lists[i]))
			return lists[i];
	}
	return !graph->instance && top_level_holds_events(graph) ? "trace" : NULL;
}

static char *path_of(const struct function_graph *graph, bool is_shared, const char *file)
{
	return xasprintf("%s%s", is_shared ? "" : graph->prefix, file);
}

// What to write to get the file's text back.
static const char *restoring_text(char *text)
{
	char *chosen = strchr(text, '['), *expanded = strstr(text, "(expanded: ");

	if (*text == '#' || text_equal(text, "no pid"))
		return "";
	if (chosen || expanded)
		text = chosen ? chosen + 1 : expanded + strlen("(expanded: ");
	text[strcspn(text, "])")] = 0;
	return text;
}

static struct error *change(struct function_graph *graph, bool is_shared, const char *file,
			    const char *text)
{
	_cleanup_free_ char *path = path_of(graph, is_shared, file);
	_cleanup_free_ char *shown = read_setting(graph, is_shared, file);
	const char *before = restoring_text(shown);

	if (*text && text_equal(before, text))
		return NULL;
	// An instance is removed whole.
	if (is_shared || !graph->instance)
		guardian_will_undo(graph->guardian, UNDO_WRITE, path, before);
	if (!tracefs_write(graph->tracefs->directory, path, text, false))
		return error_errno("cannot write '%s' to %s in tracefs", text, path);
	return NULL;
}

static struct error *change_number(struct function_graph *graph, bool is_shared, const char *file,
				   uint64_t number)
{
	_cleanup_free_ char *text = xasprintf("%" PRIu64, number);

	return change(graph, is_shared, file, text);
}

// False if the kernel has no such function.
static bool add_to_list(struct function_graph *graph, bool is_shared, const char *file,
			const char *glob)
{
	_cleanup_free_ char *path = path_of(graph, is_shared, file);

	return tracefs_write(graph->tracefs->directory, path, glob, true);
}

// The kernel takes globs, and searches all its functions for each. NULL if no glob says the same.
static char *glob_of(const struct pattern *pattern)
{
	const char *at = pattern->text;

	if (strpbrk(at, ": \t\n!") || (*at >= '0' && *at <= '9'))
		return NULL;
	if (!pattern->regex)
		return xstrdup(at);

	_cleanup_free_ char *glob = xcalloc(strlen(at) + 3, 1);
	char *end = *at == '^' ? (at++, glob) : stpcpy(glob, "*");

	for (; *at && !text_equal(at, "$"); at++) {
		if (strchr("*+?^$|()[]{}\\", *at))
			return NULL;
		if (*at == '.' && at[1] == '*')
			end = end > glob && end[-1] == '*' ? (at++, end) : stpcpy(end, (at++, "*"));
		else
			*end++ = (char)(*at == '.' ? '?' : *at);
	}
	if (!*at && (end == glob || end[-1] != '*'))
		*end = '*';
	return take_ptr(glob);
}

// The kernel knows a system call without arguments by another name, such as __do_sys_getpid.
static char *under_any_name(const char *glob)
{
	const char *prefix = strstr(glob, "x64_sys");

	return prefix ? xasprintf("%.*s*%s", (int)(prefix - glob), glob, prefix + strlen("x64")) :
			xstrdup(glob);
}

static bool matches_any_name(const struct pattern *pattern, const char *name)
{
	const char *rest = text_starts_with(name, "__") ? strstr(name, "_sys_") : NULL;
	_cleanup_free_ char *shown = rest ? xasprintf(SYSCALL_PREFIX "%s", rest + strlen("_sys_")) :
					    NULL;

	return pattern_matches(pattern, name) || (shown && pattern_matches(pattern, shown));
}

static bool add_pattern(struct function_graph *graph, const char *file,
			const struct pattern *pattern)
{
	_cleanup_free_ char *glob = glob_of(pattern);
	_cleanup_free_ char *wider = glob ? under_any_name(glob) : NULL;

	if (wider)
		return add_to_list(graph, true, file, wider);

	_cleanup_free_ char *functions = read_setting(graph, true, "available_filter_functions");
	bool is_found = false;

	for (char *rest = functions, *name; (name = strsep(&rest, "\n"));) {
		name[strcspn(name, " ")] = 0;
		if (*name && matches_any_name(pattern, name))
			is_found |= add_to_list(graph, true, file, name);
	}
	return is_found;
}

// The filter engine applies these too. In the kernel they save the records, and make -K count
// from the function that -F names.
static struct error *set_filters(struct function_graph *graph, struct filters *filters)
{
	TRY(change(graph, false, "set_ftrace_notrace", ""));
	TRY(change(graph, true, "set_graph_notrace", ""));
	TRY(change(graph, true, "set_graph_function", ""));
	for (size_t i = 0; i < ARRAY_SIZE(passed_through); i++)
		add_to_list(graph, false, "set_ftrace_notrace", passed_through[i]);
	for (size_t i = 0; i < ARRAY_SIZE(left_out); i++)
		add_to_list(graph, true, "set_graph_notrace", left_out[i]);
	array_for_each(rule, &filters->rules) {
		uint32_t flags = rule_is_for_kernel(rule) ? rule->treatment.action.flags : 0;

		if (flags & (ACTION_FILTER | ACTION_NOTRACE))
			rule->matched |= add_pattern(graph,
						     flags & ACTION_NOTRACE ? "set_graph_notrace" :
									      "set_graph_function",
						     &rule->pattern);
	}
	return NULL;
}

static void try_instance(struct function_graph *graph)
{
	_cleanup_free_ char *name = xasprintf("callsight-%d", getpid());
	_cleanup_free_ char *path = xasprintf("instances/%s", name);

	guardian_will_undo(graph->guardian, UNDO_REMOVE_DIRECTORY, path, "");
	graph->instance = instance_create(name);
	if (graph->instance && !setting_has(graph, false, "available_tracers", TRACER))
		instance_free(take_ptr(graph->instance), true);
	graph->prefix = graph->instance ? xasprintf("%s/", path) : xstrdup("");
	log_debug(LOG_MAIN, 1, TRACER " runs in %s", graph->instance ? path : "the top level");
}

struct error *function_graph_check(const struct function_graph *graph)
{
	if (!setting_has(graph, true, "available_tracers", TRACER))
		return error_new("this kernel has no " TRACER " tracer");
	// Its filter takes the pids of that namespace, where ours would name other processes.
	if ((uint32_t)own_pid_namespace() != FIRST_PID_NAMESPACE)
		return error_new(TRACER " cannot be limited to a process in a container");
	return NULL;
}

static struct error *take_turn(struct function_graph *graph)
{
	const struct kernel_format *format;

	TRY(function_graph_check(graph));
	TRY(tracefs_load_format(graph->tracefs, "ftrace", "funcgraph_entry", NULL, &format));
	TRY(tracefs_load_format(graph->tracefs, "ftrace", "funcgraph_exit", NULL, &format));
	if (flock(graph->tracefs->directory, LOCK_EX | LOCK_NB) < 0)
		return error_new("another recording is using " TRACER);
	TRY(guardian_start(graph->guardian, graph->tracefs->directory));
	try_instance(graph);

	const char *file = find_other_user(graph);

	if (!file)
		return NULL;
	flock(graph->tracefs->directory, LOCK_UN);
	return error_hint(error_new("something else is using ftrace"),
			  "see %s in /sys/kernel/tracing", file);
}

struct error *function_graph_claim(struct function_graph *graph,
				   const struct graph_settings *settings)
{
	TRY(take_turn(graph));
	TRY(change(graph, false, "tracing_on", "0"));
	TRY(change(graph, false, "trace_clock", settings->uses_raw_clock ? "mono_raw" : "mono"));
	TRY(change_number(graph, false, "buffer_size_kb", (settings->buffer_size + 1023) / 1024));
	// A page then says how many records were lost before it.
	TRY(change(graph, false, "options/overwrite", "1"));
	TRY(change(graph, false, "options/function-trace", "1"));
	TRY(change(graph, false, "options/function-fork", "1"));
	TRY(change_number(graph, true, "max_graph_depth", settings->depth));
	if (faccessat(graph->tracefs->directory, "tracing_thresh", F_OK, 0) == 0)
		TRY(change(graph, true, "tracing_thresh", "0"));

	_cleanup_free_ char *page_kb = read_setting(graph, false, "buffer_subbuf_size_kb");

	graph->page_size = strtoul(page_kb, NULL, 10) * 1024 ?: (size_t)getpagesize();
	return set_filters(graph, settings->filters);
}

// The pid comes first: without one the tracer would slow every process.
struct error *function_graph_start(struct function_graph *graph, pid_t pid)
{
	TRY(change_number(graph, false, "set_ftrace_pid", pid));
	TRY(change(graph, false, "current_tracer", TRACER));
	return change(graph, false, "tracing_on", "1");
}

int function_graph_open_pages(const struct function_graph *graph, unsigned cpu)
{
	_cleanup_free_ char *file = xasprintf("per_cpu/cpu%u/trace_pipe_raw", cpu);

	return instance_open(graph->instance, file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

void function_graph_deinit(struct function_graph *graph)
{
	if (graph->instance)
		instance_free(take_ptr(graph->instance), false);
	free(take_ptr(graph->prefix));
}
