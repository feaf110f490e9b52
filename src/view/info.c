#include "view/info.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/wait.h>

#include "analysis/threads.h"
#include "base/file.h"
#include "base/text.h"
#include "view/format.h"

struct item {
	const char *label;
	const char *key;
	bool of_running_machine; // for info --system too
};

static const struct item system_items[] = {
	{ "program version", "version", false },
	{ "recorded on", "date", false },
	{ "cmdline", "command", false },
	{ "cpu info", "cpu", true },
	{ "number of cpus", "cpus", true },
	{ "memory info", "memory", true },
	{ "system load", "load", false },
	{ "kernel version", "kernel", true },
	{ "hostname", "hostname", true },
	{ "distro", "distribution", true },
	{ "perf_event_paranoid", "perf_event_paranoid", true },
	{ "kptr_restrict", "kptr_restrict", true },
};

static const struct item usage_items[] = {
	{ "elapsed time", "elapsed", false },
	{ "cpu time", "cpu_time", false },
	{ "context switch", "context_switches", false },
	{ "max rss", "max_rss", false },
	{ "page fault", "page_faults", false },
	{ "disk iops", "disk_operations", false },
	{ "snapshot", "snapshot", false },
	{ "stopped early", "stopped", false },
	{ "lost calls", "lost_calls", false },
};

static void print_item(const char *margin, const char *label, const char *value, struct output *out)
{
	_cleanup_free_ char *printable = value ? text_printable(value) : NULL;

	if (value)
		output_printf(out, "%s%-20s: %s\n", margin, label, printable);
}

void info_print_machine(const struct catalog *catalog, struct output *out)
{
	for (const struct item *item = system_items; item < system_items + ARRAY_SIZE(system_items);
	     item++) {
		if (item->of_running_machine)
			print_item("", item->label, catalog_text(catalog, item->key), out);
	}
}

static void print_items(const struct catalog *catalog, const struct item *items, size_t count,
			struct output *out)
{
	for (size_t i = 0; i < count; i++)
		print_item("# ", items[i].label, catalog_text(catalog, items[i].key), out);
}

static void print_task_list(const struct trace *trace, struct output *out)
{
	_cleanup_thread_list_ struct thread_list tasks;

	thread_list_init(&tasks, trace, NULL);
	output_printf(out, "# %-20s: %zu\n# %-20s: ", "number of tasks", tasks.count, "task list");
	array_for_each(task, &tasks)
		output_printf(out, "%s%d(%s)", task == tasks.items ? "" : ", ", task->tid,
			      task->name);
	output_string(out, "\n");
}

static char *describe_exit(const struct catalog *catalog)
{
	int status = (int)catalog_number(catalog, "exit_status");

	if (!catalog_text(catalog, "exit_status"))
		return xstrdup("still running when the recording ended");
	if (WIFSIGNALED(status))
		return xasprintf("terminated by signal: %d (%s)", WTERMSIG(status),
				 strsignal(WTERMSIG(status)));
	return xasprintf("exited with code: %d", WEXITSTATUS(status));
}

static void print_costs(const struct catalog *catalog, struct output *out)
{
	double hooked = (double)catalog_number(catalog, "call_cost") / 1000;
	double paired = (double)catalog_number(catalog, "paired_call_cost") / 1000;
	bool has_paired = false;

	if (!hooked)
		return;
	array_for_each(function, &catalog->functions)
		has_paired |= function->kind == FUNCTION_PAIRED;
	output_printf(out, "# %-20s: %.1f ns per call", "tracing cost", hooked);
	if (has_paired)
		output_printf(out, " (%.1f ns with -finstrument-functions)", paired);
	output_string(out, "\n");
}

static void print_what_is_kept(const struct catalog *catalog, struct output *out)
{
	uint64_t horizon = catalog_number(catalog, "horizon");
	const char *label = "unpatched (budget)";

	if (catalog_text(catalog, "summary"))
		print_item("# ", "contents", "a summary, with no events", out);
	if (horizon)
		output_printf(out, "# %-20s: the first %.6f sec\n", "dropped",
			      (double)subtract_or_zero(horizon, catalog_number(catalog, "origin")) /
				      1e9);
	array_for_each(function, &catalog->functions) {
		_cleanup_free_ char *name =
			function->is_partial ? demangle(function->name, DEMANGLE_SIMPLE) : NULL;

		print_item("# ", label, name, out);
		label = name ? "" : label;
	}
}

static void print_note(const struct trace *trace, struct output *out)
{
	_cleanup_free_ char *path = xasprintf("%s/note.txt", trace->path);
	_cleanup_close_ int fd = open_regular_file(AT_FDCWD, path);
	_cleanup_buffer_ struct buffer note = {};

	if (fd < 0 || !read_descriptor(fd, 1 << 20, &note))
		return;
	output_string(out, "#\n# extra note information\n# ======================\n");
	for (char *rest = (char *)note.items, *line;
	     (line = strsep(&rest, "\n")) && (rest || *line);) {
		_cleanup_free_ char *printable = text_printable(line);

		output_printf(out, "%s\n", printable);
	}
}

void info_print(const struct trace *trace, struct output *out)
{
	const struct catalog *catalog = &trace->catalog;
	const struct module *program = catalog_first_program(catalog);
	_cleanup_free_ char *exit_status = describe_exit(catalog);

	output_string(out, "# system information\n# ==================\n");
	print_items(catalog, system_items, ARRAY_SIZE(system_items), out);
	output_string(out, "#\n# process information\n# ===================\n");
	print_task_list(trace, out);
	print_item("# ", "exe image", program->path, out);
	print_item("# ", "build id", *program->build_id ? program->build_id : NULL, out);
	print_item("# ", "arguments", catalog_text(catalog, "arguments"), out);
	print_item("# ", "return values", catalog_text(catalog, "return_values"), out);
	print_item("# ", "auto-args", catalog_text(catalog, "auto_args"), out);
	print_item("# ", "pattern", catalog_text(catalog, "pattern"), out);
	print_item("# ", "exit status", exit_status, out);
	print_items(catalog, usage_items, ARRAY_SIZE(usage_items), out);
	print_costs(catalog, out);
	print_what_is_kept(catalog, out);
	print_note(trace, out);
	output_string(out, "\n");
}

void info_print_tasks(const struct trace *trace, struct output *out)
{
	_cleanup_thread_list_ struct thread_list tasks;

	thread_list_init(&tasks, trace, NULL);
	output_string(out,
		      "#         TIMESTAMP       FLAGS      TID    TASK              DATA SIZE\n");
	array_for_each(task, &tasks) {
		char start[FORMAT_BYTES];

		*format_timestamp(start, task->start) = 0;
		output_printf(out, "%24s  %c%c     [%7d]  %-16s %10.3f MB\n", start,
			      task->is_process ? 'F' : ' ', task->starts_image ? 'S' : ' ',
			      task->tid, task->name, (double)task->bytes / (1 << 20));
	}
}

static int compare_addresses(const void *a, const void *b)
{
	return compare_values(((const struct function *)a)->address,
			      ((const struct function *)b)->address);
}

void info_print_symbols(const struct catalog *catalog, enum demangle_style style,
			struct output *out)
{
	static const char *const headings[] = { "Normal symbols\n==============\n",
						"\n\nDynamic symbols\n===============\n" };
	ARRAY(struct function) sorted = {};

	array_for_each(function, &catalog->functions) {
		if (function->module == 1)
			array_push(&sorted, *function);
	}
	array_sort(&sorted, compare_addresses);
	for (int dynamic = 0; dynamic < 2; dynamic++) {
		output_string(out, headings[dynamic]);
		array_for_each(function, &sorted) {
			if ((function->kind == FUNCTION_LIBRARY_CALL) != dynamic)
				continue;

			_cleanup_free_ char *name = demangle(function->name, style);
			_cleanup_free_ char *printable = text_printable(name);

			output_printf(out, "[%2td] %#" PRIx64 ": %s (size: %" PRIu32 ")\n",
				      function - sorted.items, function->address, printable,
				      function->size);
		}
	}
	array_free(&sorted);
}
