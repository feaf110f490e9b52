#include "view/graph_tasks.h"

#include "analysis/placement.h"
#include "analysis/threads.h"
#include "base/bytes.h"
#include "view/fields.h"
#include "view/format.h"

enum { FIELD_SELF = 1, FIELD_TID = 2, PROCESS_INDENT = 6 };

// A task's self time is that on a CPU.
static const struct {
	const char *name;
	const char *heading;
} fields[] = { { "total", "TOTAL TIME" }, { "self", " SELF TIME" }, { "tid", "   TID   " } };

// Tasks are numbered from 1, in the order of the list. Number 0 is above those with no parent.
struct task {
	size_t parent, first_child, next_sibling;
	size_t indent; // of its children
};

static struct task *link_tasks(const struct thread_list *threads)
{
	struct task *tasks = xcalloc(threads->count + 1, sizeof(*tasks));
	_cleanup_map_ struct map processes = {};

	for (size_t i = 0; i < threads->count; i++) {
		if (threads->items[i].is_process)
			map_set(&processes, threads->items[i].pid, i + 1);
	}
	for (size_t i = 0; i < threads->count; i++) {
		const struct thread_summary *thread = &threads->items[i];
		size_t parent =
			map_get(&processes, thread->is_process ? thread->parent_pid : thread->pid);
		size_t ancestor = parent;

		// Where ids repeat, a process can seem to descend from itself.
		while (ancestor && ancestor != i + 1)
			ancestor = tasks[ancestor].parent;
		tasks[i + 1].parent = ancestor ? 0 : parent;
	}
	for (size_t number = threads->count; number; number--) {
		tasks[number].next_sibling = tasks[tasks[number].parent].first_child;
		tasks[tasks[number].parent].first_child = number;
	}
	return tasks;
}

static uint64_t time_off_cpu(const struct thread_summary *thread, const struct placement *placement)
{
	uint64_t time = 0;

	array_for_each(stream, &thread->streams)
		time += placement ? placement_off_since(placement, *stream, thread->start) : 0;
	return time;
}

// `thread` is NULL for blank columns, and `placement` if self time is not among them.
static void print_columns(uint32_t chosen, const struct thread_summary *thread, struct trace *trace,
			  const struct placement *placement, struct output *out)
{
	uint64_t life = thread ? thread_end_time(thread, trace) - thread->start : 0;
	uint64_t self = thread ? subtract_or_zero(life, time_off_cpu(thread, placement)) : 0;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (!(chosen & 1U << i))
			continue;
		output_string(out, "  ");
		if (!thread)
			output_repeat(out, ' ', strlen(fields[i].heading));
		else if (i == FIELD_TID)
			output_printf(out, "[%7d]", thread->tid);
		else
			output_commit(out, format_nonzero_duration(
						   output_reserve(out, FORMAT_BYTES),
						   i == FIELD_SELF ? self : life, out->color));
	}
	output_string(out, chosen ? " : " : "");
}

static void print_heading(uint32_t chosen, struct output *out)
{
	const char *margin = "# ";

	output_string(out, "========== TASK GRAPH ==========\n");
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (chosen & 1U << i) {
			output_printf(out, "%s%s", margin, fields[i].heading);
			margin = "  ";
		}
	}
	output_string(out, chosen ? "   TASK NAME\n" : "");
}

// In depth-first order. 0 after the last.
static size_t next_task(const struct task *tasks, size_t number)
{
	if (tasks[number].first_child)
		return tasks[number].first_child;
	while (number && !tasks[number].next_sibling)
		number = tasks[number].parent;
	return tasks[number].next_sibling;
}

struct error *graph_tasks_choose_fields(const char *text, uint32_t *chosen)
{
	*chosen = (1U << ARRAY_SIZE(fields)) - 1;
	return text ? fields_parse(FIELD_TABLE(fields), text, *chosen, chosen) : NULL;
}

void graph_tasks_print(struct selection *selection, uint32_t chosen, struct output *out)
{
	_cleanup_thread_list_ struct thread_list threads;

	thread_list_init(&threads, selection->trace, selection->streams);

	_cleanup_free_ struct task *tasks = link_tasks(&threads);
	_cleanup_placement_ struct placement *placement =
		chosen & 1U << FIELD_SELF ? placement_create(selection, true) : NULL;
	_cleanup_buffer_ struct buffer branches = {};
	bool follows_process = false;

	print_heading(chosen, out);
	for (size_t number = 0; (number = next_task(tasks, number));) {
		const struct thread_summary *thread = &threads.items[number - 1];
		struct task *task = &tasks[number];
		bool is_green = out->color && !thread->is_process;

		branches.count = tasks[task->parent].indent;
		if (task->parent && (thread->is_process || follows_process)) {
			print_columns(chosen, NULL, NULL, NULL, out);
			output_bytes(out, (char *)branches.items, branches.count);
			output_string(out, thread->is_process ? " |    \n" : " | \n");
		}
		print_columns(chosen, thread, selection->trace, placement, out);
		output_bytes(out, (char *)branches.items, branches.count);
		if (task->parent) {
			output_string(out, thread->is_process ? " +----" : " +-");
			buffer_put_bytes(&branches, task->next_sibling ? " |    " : "      ",
					 PROCESS_INDENT);
		}
		output_printf(out, "%s%s%s\n", is_green ? STYLE_GREEN : "", thread->name,
			      is_green ? STYLE_RESET : "");
		task->indent = branches.count;
		// A thread is set apart from an earlier child of its process, not from the process.
		follows_process = task->parent && thread->is_process && !task->first_child;
	}
	output_string(out, "\n");
}
