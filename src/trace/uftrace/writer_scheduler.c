// The scheduler's events, and threads' names, as the records that perf_event_open() gives.
#include <linux/perf_event.h>

#include "base/file.h"
#include "base/text.h"
#include "trace/kernel/events.h"
#include "trace/uftrace/writer_state.h"

// Each file has to be in time order, and streams come in none. So a file stands for no real CPU.
static void put_perf_record(struct uftrace_writer *writer, const struct written_thread *thread,
			    uint64_t time, struct perf_event_header header, const void *body)
{
	struct {
		int32_t pid, tid;
		uint64_t time;
	} sample = { thread->pid, thread->tid, time };
	size_t index = 0, body_size = header.size;

	while (index < writer->perf_files.count && writer->perf_files.items[index].time > time)
		index++;
	array_extend(&writer->perf_files, index + 1);

	struct perf_file *file = &writer->perf_files.items[index];

	header.size += sizeof(header) + sizeof(sample);
	buffer_put_bytes(&file->pending, &header, sizeof(header));
	buffer_put_bytes(&file->pending, body, body_size);
	buffer_put_bytes(&file->pending, &sample, sizeof(sample));
	file->time = time;
	writer->pending_bytes += header.size;
	writer->features |= UFTRACE_PERF_EVENTS;
}

void uftrace_writer_put_switch(struct uftrace_writer *writer, const struct written_thread *thread,
			       bool is_out, const char *name)
{
	uint16_t misc = (is_out ? PERF_RECORD_MISC_SWITCH_OUT : 0) |
			(strstr(name, PREEMPTED) ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT : 0);

	put_perf_record(writer, thread, thread->time,
			(struct perf_event_header){ PERF_RECORD_SWITCH, misc }, NULL);
}

static void put_name(struct uftrace_writer *writer, const struct written_thread *thread,
		     uint64_t time, const char *name, size_t length)
{
	struct {
		int32_t pid, tid;
		char name[16];
	} body = { thread->pid, thread->tid };

	memcpy(body.name, name, MIN(length, sizeof(body.name) - 1));
	put_perf_record(writer, thread, time,
			(struct perf_event_header){ PERF_RECORD_COMM, 0,
						    8 + uftrace_padded(strlen(body.name) + 1, 8) },
			&body);
}

static void put_task(struct uftrace_writer *writer, const struct written_thread *thread,
		     uint32_t type)
{
	int32_t parent = writer->streams.items[thread->stream].parent ?: thread->pid;
	struct {
		int32_t pid, parent_pid, tid, parent_tid;
		uint64_t time;
	} body = { thread->pid, parent, thread->tid, parent, thread->time };

	put_perf_record(writer, thread, thread->time,
			(struct perf_event_header){ type, 0, sizeof(body) }, &body);
}

bool uftrace_writer_put_scheduler_point(struct uftrace_writer *writer,
					struct written_thread *thread, const struct event *note)
{
	struct values fields = note_values(&writer->catalog->types, note);
	const char *name = fields.type->name;
	struct value field;

	if (text_starts_with(name, SCHED_OUT_NAME) || text_equal(name, SCHED_IN_NAME)) {
		uftrace_writer_put_switch(writer, thread, text_starts_with(name, SCHED_OUT_NAME),
					  name);
	} else if (text_equal(name, TASK_NEW_NAME)) {
		put_task(writer, thread, PERF_RECORD_FORK);
	} else if (text_equal(name, TASK_EXIT_NAME)) {
		put_task(writer, thread, PERF_RECORD_EXIT);
	} else if (text_equal(name, TASK_NAME_NAME)) {
		if (values_next(&fields, &field) && field.text)
			put_name(writer, thread, thread->time, field.text, field.length);
	} else if (text_equal(name, CPU_POINT_NAME)) {
		writer->losses[LOSS_CPUS]++;
	} else {
		return false;
	}
	return true;
}

static int compare_starts(const void *left, const void *right, void *writer)
{
	const struct written_stream *streams = ((struct uftrace_writer *)writer)->streams.items;
	const struct written_thread *a = *(struct written_thread *const *)left;
	const struct written_thread *b = *(struct written_thread *const *)right;

	return compare_values(streams[a->stream].start, streams[b->stream].start);
}

// uftrace takes a thread's name from the scheduler's events, and else from its program.
void uftrace_writer_put_thread_names(struct uftrace_writer *writer)
{
	if (writer->threads.count)
		qsort_r(writer->threads.items, writer->threads.count,
			array_item_size(&writer->threads), compare_starts, writer);
	array_for_each(each, &writer->threads) {
		const struct written_thread *thread = *each;
		const char *name = writer->catalog->streams.items[thread->stream].name;
		const char *program = uftrace_writer_program(writer, thread->stream);
		uint64_t start = writer->streams.items[thread->stream].start;

		if (*name && thread->has_records && strncmp(name, path_name(program), 15) != 0)
			put_name(writer, thread, subtract_or_zero(start, 1), name, strlen(name));
	}
}
