// report --task, and its older form, report --threads.
#include "analysis/profile.h"
#include "base/text.h"
#include "view/report_table.h"

// The streams of one thread, summed.
struct thread {
	int32_t tid;
	uint64_t time;
	uint64_t calls;
	uint32_t first_function;
	char *name;
};

static uint64_t thread_time(const void *thread)
{
	return ((const struct thread *)thread)->time;
}

static uint64_t thread_id(const void *thread)
{
	return ((const struct thread *)thread)->tid;
}

static uint64_t thread_calls(const void *thread)
{
	return ((const struct thread *)thread)->calls;
}

// With no scheduler events, a thread's self time is its total time.
static const struct column task_columns[] = {
	{ "total", "Total time", UNIT_TIME, 0, thread_time, NULL },
	{ "self", "Self time", UNIT_TIME, 0, thread_time, NULL },
	{ "tid", "TID", UNIT_TID, 0, thread_id, NULL },
	{ "func", "Num funcs", UNIT_COUNT, 0, thread_calls, NULL },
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
	table->chosen = (1U << table->column_count) - 1;
	if (options->fields)
		TRY(fields_parse(table_fields(table), options->fields, table->chosen,
				 &table->chosen));
	TRY(table_parse_keys(table, options->sort ?: tasks ? "total" : "tid", "name", NULL));
	return table_parse_keys(table, "tid", "name", NULL);
}

struct error *report_threads(struct selection *selection, const struct report_options *options,
			     struct output *out)
{
	_cleanup_table_ struct table table = {};

	TRY(table_init(&table, options));
	if (!selection)
		return NULL;

	_cleanup_profile_ struct profile profile;
	_cleanup_map_ struct map numbers = {};
	ARRAY(struct thread) threads = {};

	profile_init(&profile, selection,
		     (struct profile_options){ .count_inherited = options->count_inherited });
	for (size_t i = 0; i < profile.stream_count; i++) {
		const struct stream *stream = &selection->trace->catalog.streams.items[i];

		if (!selection->streams[i])
			continue;

		size_t index = (map_get(&numbers, stream->tid) ?: threads.count + 1) - 1;

		if (index >= threads.count) {
			array_push(&threads, (struct thread){ .tid = stream->tid });
			map_set(&numbers, stream->tid, threads.count);
		}

		struct thread *thread = &threads.items[index];

		thread->time += profile.streams[i].time;
		thread->calls += profile.streams[i].calls;
		thread->first_function = thread->first_function ?:
								  profile.streams[i].first_function;
		free(thread->name);
		thread->name = text_printable(stream->name);
	}
	array_for_each(thread, &threads) {
		const char *start = thread->first_function ?
					    selection_name(selection, thread->first_function) :
					    "-";

		array_push(&table.rows,
			   (struct row){ options->subject == REPORT_TASKS ? thread->name : start,
					 thread, NULL });
	}
	table_print(&table, out);
	array_for_each(thread, &threads)
		free(thread->name);
	array_free(&threads);
	return NULL;
}
