// report --task, and its older form, report --threads.
#include "analysis/profile.h"
#include "analysis/threads.h"
#include "view/report_kinds.h"
#include "view/report_table.h"

// The streams of one thread, summed.
struct thread {
	int32_t tid;
	uint64_t time, off_cpu;
	uint64_t calls;
};

static uint64_t thread_time(const void *thread)
{
	return ((const struct thread *)thread)->time;
}

static uint64_t thread_off_cpu(const void *thread)
{
	return ((const struct thread *)thread)->off_cpu;
}

static uint64_t thread_self_time(const void *thread)
{
	return subtract_or_zero(thread_time(thread), thread_off_cpu(thread));
}

static uint64_t thread_id(const void *thread)
{
	return ((const struct thread *)thread)->tid;
}

static uint64_t thread_calls(const void *thread)
{
	return ((const struct thread *)thread)->calls;
}

// The last is shown only if it is asked for.
static const struct column task_columns[] = {
	{ "total", "Total time", UNIT_TIME, 0, thread_time, NULL },
	{ "self", "Self time", UNIT_TIME, 0, thread_self_time, NULL },
	{ "tid", "TID", UNIT_TID, 0, thread_id, NULL },
	{ "func", "Num funcs", UNIT_COUNT, 0, thread_calls, NULL },
	{ "offcpu", "Off CPU", UNIT_TIME, 0, thread_off_cpu, NULL },
};

static const struct column thread_columns[] = {
	{ "tid", "TID", UNIT_TID, 0, thread_id, NULL },
	{ "total", "Run time", UNIT_TIME, 0, thread_time, NULL },
	{ "func", "Num funcs", UNIT_COUNT, 0, thread_calls, NULL },
};

static struct error *table_init(struct table *table, const struct report_options *options)
{
	bool tasks = options->subject == REPORT_TASKS;

	*table = (struct table){
		.columns = tasks ? task_columns : thread_columns,
		.column_count = tasks ? ARRAY_SIZE(task_columns) : ARRAY_SIZE(thread_columns),
		.name_heading = tasks ? "Task name" : "Start function",
		.name_rule = tasks ? 20 : 36,
		.name_width = tasks ? 16 : 0,
		.options = options,
	};
	table->chosen = (1U << (table->column_count - tasks)) - 1;
	if (options->fields)
		TRY(fields_parse(table_fields(table), options->fields, table->chosen,
				 &table->chosen));
	TRY(table_parse_keys(table, options->sort ?: tasks ? "total" : "tid", "name", NULL));
	return table_parse_keys(table, "tid", "name", NULL);
}

struct error *report_threads_check(const struct report_options *options)
{
	_cleanup_table_ struct table table = {};

	return table_init(&table, options);
}

struct error *report_threads(struct selection *selection, const struct report_options *options,
			     struct output *out)
{
	_cleanup_table_ struct table table = {};

	TRY(table_init(&table, options));

	_cleanup_profile_ struct profile profile;
	_cleanup_thread_list_ struct thread_list threads;

	profile_init(&profile, selection,
		     (struct profile_options){ .count_inherited = options->count_inherited });
	thread_list_init(&threads, selection->trace, selection->streams);

	_cleanup_free_ struct thread *sums = xcalloc(threads.count, sizeof(*sums));

	array_for_each(thread, &threads) {
		struct thread *sum = &sums[thread - threads.items];
		const char *name = thread->name;
		uint32_t first = 0;

		sum->tid = thread->tid;
		array_for_each(stream, &thread->streams) {
			sum->time += profile.streams[*stream].time;
			sum->off_cpu += profile.streams[*stream].off_cpu;
			sum->calls += profile.streams[*stream].calls;
			first = first ?: profile.streams[*stream].first_function;
		}
		if (options->subject == REPORT_THREADS)
			name = first ? selection_name(selection, first) : "-";
		array_push(&table.rows, (struct row){ name, sum, NULL });
	}
	table_print(&table, out);
	return NULL;
}
