// uftrace's records are not always balanced. A forked child begins with the exit of fork(), a
// longjmp() leads to a second exit of setjmp(), exec leaves calls open, and records are lost or
// switched off. But each has its depth: calls above that have ended unseen, and those that are
// missing below it are named by their exits, further on in the file.
#include "trace/uftrace/threads.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/progress.h"
#include "trace/kernel/weaver.h"
#include "trace/note.h"
#include "trace/pen.h"
#include "trace/uftrace/plain_records.h"

enum {
	BATCH = 1024,
	NOTE_BYTES = 64 << 10,
	// Looking ahead may read the file so many times over, in all.
	LOOKING_EFFORT = 4,
};

struct thread {
	struct thread_import *import;
	struct record_source *source;
	struct trace_writer *writer;
	const struct uftrace_task *task;
	struct record_reader reader;
	uint64_t effort, reported;

	struct uftrace_image *image; // of the open stream, or NULL
	struct stream_writer stream;
	ARRAY(uint32_t) stack; // the open calls
	uint64_t time;
	bool has_calls;

	struct events batch;
	size_t batch_depth; // at its start
	struct buffer notes; // of the batch, whose events have offsets into this until it is written
	struct buffer callsite; // a note that waits for its entry

	struct weaver weaver;
	uint64_t horizon; // the weaver has all of the kernel's records up to this time
	struct error *failure;
};

// Also writes the kernel's records from before `until`.
static void write_batch(struct thread *thread, uint64_t until)
{
	for (size_t i = 0; thread->notes.count && i < thread->batch.count; i++) {
		if (event_is_note(thread->batch.items[i].kind))
			thread->batch.items[i].value += (uintptr_t)thread->notes.items;
	}
	weaver_weave(&thread->weaver, thread->batch_depth, &thread->batch, until);
	weaver_add_cpus(&thread->weaver, &thread->batch);
	trace_writer_append(thread->writer, &thread->stream, thread->batch.items,
			    thread->batch.count);
	thread->batch.count = thread->notes.count = 0;
	thread->batch_depth = thread->stack.count;
	progress_advance(record_reader_position(&thread->reader) - thread->reported);
	thread->reported = record_reader_position(&thread->reader);
}

// Gives the weaver what it needs for events up to that time, a part at a time.
static void advance_kernel(struct thread *thread, uint64_t time)
{
	while (unlikely(thread->horizon <= time && thread->horizon != UINT64_MAX)) {
		struct kernel_records records = {};

		write_batch(thread, thread->horizon);
		thread->failure = error_first(thread->failure,
					      kernel_files_read(thread->import->kernel,
								thread->task->tid, &records));
		thread->horizon = records.count ? thread->horizon : UINT64_MAX;
		array_for_each(record, &records) {
			record->time = thread->horizon = MAX(thread->horizon, record->time);
			// uftrace shows no event for the name that an exec gives.
			if (record->kind == KERNEL_TASK_NAME && record->detail &&
			    record->time > thread->task->start)
				kernel_record_deinit(record);
			else
				weaver_add(&thread->weaver, record);
		}
		array_free(&records);
	}
}

static void give_note(struct thread *thread, size_t start, uint32_t kind)
{
	events_append(&thread->batch, thread->time, kind, thread->notes.count - start, start);
}

static void give_values(struct thread *thread, const struct record *record)
{
	size_t start = thread->notes.count;

	if (!record->has_payload || thread->source->directory->skips_values)
		return;
	note_maker_put_values(thread->import->notes, thread->image, record, &thread->notes);
	give_note(thread, start, EVENT_VALUES);
}

static void open_call(struct thread *thread, uint32_t kind, uint32_t function)
{
	events_append(&thread->batch, thread->time, kind, function, 0);
	array_push(&thread->stack, function);
}

static void close_calls(struct thread *thread, size_t depth, uint32_t kind)
{
	for (; thread->stack.count > depth; thread->stack.count--)
		events_append(&thread->batch, thread->time, kind, 0, 0);
}

// The greatest depth, of those that the record's ten bits allow, that is not above `most`.
static size_t whole_depth(const struct record *record, size_t most)
{
	return most < UFTRACE_DEPTHS ? record->depth :
				       most - (most - record->depth) % UFTRACE_DEPTHS;
}

static void inherit_calls(struct thread *thread, size_t depth)
{
	const struct uftrace_task *task = thread->task;
	uint32_t functions[UFTRACE_DEPTHS];

	if (thread->stack.count >= depth)
		return;
	for (size_t i = thread->stack.count; i < depth; i++)
		functions[i] = !thread->has_calls && i < task->inherited.count ?
				       task->inherited.items[i] :
				       0;
	thread->effort -= record_reader_look_ahead(&thread->reader, thread->effort,
						   thread->stack.count, depth, functions);
	while (thread->stack.count < depth)
		open_call(thread, EVENT_INHERIT, functions[thread->stack.count]);
}

static void take_entry(struct thread *thread, const struct record *record)
{
	size_t depth = whole_depth(record, thread->stack.count);

	close_calls(thread, MIN(depth, MAX_DEPTH - 2 * UFTRACE_DEPTHS), EVENT_LEAVE);
	thread->time = record->time;
	if (depth < UFTRACE_DEPTHS)
		inherit_calls(thread, depth);
	give_values(thread, record);
	open_call(thread, EVENT_ENTRY, record->function);
	if (thread->callsite.count) {
		size_t start = thread->notes.count;

		buffer_put_bytes(&thread->notes, thread->callsite.items, thread->callsite.count);
		give_note(thread, start, EVENT_POINT);
	}
	if (thread->source->tasks->modules->origins.items[record->function].conduct ==
	    UFTRACE_FORKS)
		uftrace_tasks_note_fork(thread->source->tasks, thread->task->pid, record->time,
					thread->stack.items, thread->stack.count);
}

static void keep_in_one_chunk(struct thread *thread, size_t count)
{
	struct pen pen;

	write_batch(thread, 0);
	if (trace_writer_lend_pen(thread->writer, &thread->stream, count, &pen) < count)
		error_free(trace_writer_flush(thread->writer)); // the next flush gives it again
}

static void take_exit(struct thread *thread, const struct record *record)
{
	size_t depth = whole_depth(record, subtract_or_zero(thread->stack.count, 1));
	bool is_open = depth < thread->stack.count &&
		       thread->stack.items[depth] == record->function;
	bool has_jumped = !is_open && depth < thread->stack.count;

	// A profile gives the time of the abandoned calls to this one, and has to see them together.
	if (has_jumped)
		keep_in_one_chunk(thread, thread->stack.count - depth + BATCH);
	close_calls(thread, depth + is_open, EVENT_LEAVE);
	if (!has_jumped)
		thread->time = record->time;
	if (!is_open) {
		inherit_calls(thread, depth);
		open_call(thread, EVENT_INHERIT, record->function);
	}
	thread->time = record->time;
	give_values(thread, record);
	close_calls(thread, depth, EVENT_EXIT);
}

static void take_event(struct thread *thread, const struct record *record)
{
	struct record_reader *reader = &thread->reader;
	size_t start = thread->notes.count;

	if (record->address == UFTRACE_EVENT_CALLSITE) {
		thread->callsite.count = 0;
		note_maker_put_event(thread->import->notes, thread->image, record,
				     &thread->callsite);
		return;
	}
	note_maker_put_event(thread->import->notes, thread->image, record, &thread->notes);
	// Its time may be made up, and must not push that of a call.
	if (bytes_left(&reader->window) >= RECORD_BYTES)
		reader->time = MIN(reader->time,
				   record_at(thread->source->directory, reader->window.at).time);
	thread->time = reader->time = MAX(reader->time, thread->time);
	give_note(thread, start, EVENT_POINT);
}

static void begin_stream(struct thread *thread, struct uftrace_image *image, uint64_t start,
			 uint64_t until)
{
	const struct uftrace_task *task = thread->task;
	const struct kernel_files *kernel = thread->import->kernel;
	struct stream stream = {
		.pid = task->pid,
		.tid = task->tid,
		.parent_pid = task->parent,
		.image = image->id,
		.flags = task->parent && !thread->image ? STREAM_FORKED : 0,
		.start = start,
	};

	snprintf(stream.name, sizeof(stream.name), "%.15s",
		 kernel_files_thread_name(kernel, task->tid, until) ?: path_name(image->program));
	thread->image = image;
	thread->stream = (struct stream_writer){ trace_writer_add_stream(thread->writer, &stream) };
}

// The kernel's records up to the new program's start are inside the exec.
static void end_stream_by_exec(struct thread *thread, uint64_t time)
{
	advance_kernel(thread, time);
	write_batch(thread, time);
	thread->time = MAX(thread->time, thread->weaver.time);
	close_calls(thread, 0, EVENT_LEAVE);
	write_batch(thread, 0);
	// A call of the kernel may still be open, and cannot go on in another stream.
	weaver_cut(&thread->weaver, EVENT_LEAVE, &thread->batch);
	trace_writer_append(thread->writer, &thread->stream, thread->batch.items,
			    thread->batch.count);
	thread->batch.count = 0;
	trace_writer_end_stream(thread->writer, &thread->stream);
}

static void end_last_stream(struct thread *thread)
{
	advance_kernel(thread, UINT64_MAX);
	write_batch(thread, 0);
	thread->weaver.is_ending = true;
	close_calls(thread, 0, EVENT_CUT);
	write_batch(thread, UINT64_MAX);
	trace_writer_end_stream(thread->writer, &thread->stream);
}

// `change` is when the last record's image was replaced.
static void enter_image(struct thread *thread, uint64_t time, uint64_t change)
{
	const struct uftrace_task *task = thread->task;
	uint64_t start = thread->image ? change : MIN(task->start ?: time, time), until;

	if (thread->image) {
		end_stream_by_exec(thread, change);
	} else if (task->parent) {
		// A child that left no record before its exec began as its parent's program.
		struct uftrace_image *first =
			uftrace_image_at(thread->source->tasks, task, start, &until);

		if (first != thread->reader.image) {
			begin_stream(thread, first, start, until);
			start = MIN(until, time);
			end_stream_by_exec(thread, start);
			thread->has_calls = true;
		}
	}
	begin_stream(thread, thread->reader.image, start, thread->reader.image_until);
	thread->time = MAX(thread->time, start);
	thread->import->origin = MIN(thread->import->origin, time);
}

static void take_record(struct thread *thread, const struct record *record)
{
	advance_kernel(thread, record->time);
	if (unlikely(record->follows_damage))
		events_append(&thread->batch, thread->time, EVENT_LOST, 0, 0);
	if (record->kind == UFTRACE_EVENT) {
		take_event(thread, record);
		return;
	}
	if (record->kind == UFTRACE_LOST) {
		thread->import->lost_records += record->address;
		events_append(&thread->batch, thread->time, EVENT_LOST, 0,
			      (record->address + 1) / 2);
		return;
	}
	if (record->kind == UFTRACE_ENTRY)
		take_entry(thread, record);
	else
		take_exit(thread, record);
	thread->has_calls = true;
	thread->callsite.count = 0;
}

// take_record() for a run of plain ones, up to the kernel's next record.
static void take_plain_records(struct thread *thread)
{
	struct record_reader *reader = &thread->reader;

	if (thread->callsite.count || thread->stack.count > MAX_DEPTH / 2 ||
	    !plain_record_is_next(reader))
		return;
	write_batch(thread, 0);

	uint64_t until = MIN(MIN(record_reader_steady_until(reader), thread->horizon - 1),
			     weaver_quiet_until(&thread->weaver));

	if (until < reader->time || thread->weaver.time > reader->time ||
	    thread->weaver.moves.count || thread->weaver.open.count)
		return;
	array_reserve(&thread->stack, thread->stack.count + PLAIN_RUN);
	if (!plain_records_take(reader, &thread->stream, until, thread->stack.items))
		return;
	thread->time = thread->weaver.time = reader->time;
	thread->stack.count = thread->batch_depth = thread->stream.stack.count;
}

static void take_records(struct thread *thread)
{
	struct record_reader *reader = &thread->reader;
	uint64_t change = 0;

	for (struct record record; record_reader_next(reader, &record);) {
		if (unlikely(reader->image != thread->image))
			enter_image(thread, record.time, change);
		change = reader->image_until;
		take_record(thread, &record);
		take_plain_records(thread);
		if (thread->batch.count >= BATCH || thread->notes.count >= NOTE_BYTES)
			write_batch(thread, 0);
	}
}

static void tell_damage(const struct thread *thread, const char *name)
{
	const struct record_reader *reader = &thread->reader;
	struct uftrace_directory *directory = thread->source->directory;

	if (reader->failure)
		uftrace_damage(directory, "cannot read all of %s: %s", name,
			       strerror(reader->failure));
	if (reader->damaged_bytes)
		uftrace_damage(directory,
			       "%s is truncated or damaged: %" PRIu64
			       " bytes cannot be read, and their calls are missing",
			       name, reader->damaged_bytes);
	if (reader->strange_payloads)
		uftrace_damage(
			directory,
			"%" PRIu64
			" records of %s have values that do not fit their specs, which are left out",
			reader->strange_payloads, name);
}

static void thread_deinit(struct thread *thread)
{
	record_reader_deinit(&thread->reader);
	weaver_deinit(&thread->weaver);
	array_free(&thread->stack);
	array_free(&thread->batch);
	buffer_deinit(&thread->notes);
	buffer_deinit(&thread->callsite);
}

struct error *uftrace_import_thread(struct thread_import *import, const struct uftrace_task *task)
{
	struct record_source *source = import->notes->source;
	_cleanup_free_ char *name = xasprintf("%d.dat", task->tid);
	_cleanup_close_ int fd = uftrace_open_file(source->directory, name);
	struct stat status = {};
	uint64_t size = fd >= 0 && fstat(fd, &status) == 0 ? status.st_size : 0, until;
	_cleanup_(thread_deinit) struct thread thread = {
		import,
		source,
		source->directory->writer,
		task,
		.effort = LOOKING_EFFORT * size,
		.weaver = { .names = &import->kernel->names,
			    .has_estimates = source->directory->features & UFTRACE_ESTIMATES },
	};

	record_reader_init(&thread.reader, source, task, fd, size, 0);
	take_records(&thread);
	if (!thread.image) {
		struct uftrace_image *image =
			uftrace_image_at(source->tasks, task, task->start, &until);

		begin_stream(&thread, image, task->start, until);
	}
	end_last_stream(&thread);
	tell_damage(&thread, name);
	return thread.failure;
}
