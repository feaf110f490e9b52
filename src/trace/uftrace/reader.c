#include "trace/uftrace/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/output.h"
#include "base/progress.h"
#include "trace/reader.h"
#include "trace/uftrace/threads.h"

static bool has_file(const char *path, const char *name)
{
	_cleanup_free_ char *file = xasprintf("%s/%s", path, name);

	return access(file, F_OK) == 0;
}

// uftrace writes `info` last, and default.opts first.
bool holds_uftrace_data(const char *path)
{
	return !has_file(path, META_FILE) &&
	       (is_uftrace_directory(path) ||
		(has_file(path, TASKS_FILE) &&
		 (has_file(path, UFTRACE_OPTIONS_FILE) || has_file(path, UFTRACE_INFO_FILE))));
}

static uint64_t count_bytes(const struct uftrace_directory *directory)
{
	uint64_t bytes = 0;
	struct stat status;

	array_for_each(name, &directory->files) {
		if (uftrace_file_number(*name, "") > 0 &&
		    fstatat(directory->fd, *name, &status, 0) == 0)
			bytes += status.st_size;
	}
	return bytes;
}

static struct error *import_threads(struct uftrace_tasks *tasks, struct thread_import *import)
{
	struct uftrace_directory *directory = tasks->modules->directory;
	struct error *err = NULL;

	progress_begin("reading uftrace's data", count_bytes(directory));
	for (size_t i = 0; !err && i < tasks->all.count; i++)
		err = uftrace_import_thread(import, tasks->all.items[i]);
	progress_end();
	if (import->origin != UINT64_MAX)
		trace_writer_set(directory->writer, "origin", "%" PRIu64, import->origin);
	if (import->lost_records)
		trace_writer_set(directory->writer, "lost_calls", "%" PRIu64,
				 (import->lost_records + 1) / 2);
	if (tasks->modules->has_kernel_calls)
		trace_writer_set(directory->writer, "kernel_calls", "functions");
	return err;
}

struct error *uftrace_import(const char *path, bool with_values, struct trace_writer *writer)
{
	_cleanup_(uftrace_directory_deinit) struct uftrace_directory directory;

	TRY(uftrace_directory_init(&directory, path, writer));
	directory.skips_values = !with_values;
	trace_writer_set(writer, "uftrace", "1");

	_cleanup_(uftrace_modules_deinit) struct uftrace_modules modules = { &directory };
	_cleanup_(uftrace_specs_deinit) struct uftrace_specs specs = { &modules };
	_cleanup_(uftrace_tasks_deinit) struct uftrace_tasks tasks;
	_cleanup_free_ struct record_source *source = xcalloc(1, sizeof(*source));
	_cleanup_(note_maker_deinit) struct note_maker notes = { source };

	uftrace_tasks_init(&tasks, &modules);
	source->directory = &directory;
	source->tasks = &tasks;
	source->specs = &specs;

	_cleanup_(kernel_files_deinit) struct kernel_files kernel;

	TRY(kernel_files_init(&kernel, &tasks));
	TRY(import_threads(&tasks,
			   &(struct thread_import){ &notes, &kernel, .origin = UINT64_MAX }));
	uftrace_modules_finish(&modules);
	return trace_writer_finish(writer);
}

// The events go through an output, whose thread writes them while the next are converted.
struct scratch {
	const int *fds;
	struct output events;
};

static bool append_to_scratch(void *context, enum file file, const void *bytes, size_t size)
{
	struct scratch *scratch = context;

	if (file != FILE_EVENTS)
		return file == FILE_TASKS || write_all(scratch->fds[file], bytes, size);
	output_bytes(&scratch->events, bytes, size);
	errno = scratch->events.failure;
	return !errno;
}

struct error *uftrace_import_to_scratch(const char *path, bool with_values, int fds[FILE_COUNT])
{
	_cleanup_free_ char *name = xasprintf("a temporary copy of %s", path);
	struct scratch scratch = { fds };
	struct trace_sink sink = { append_to_scratch, &scratch, name };
	struct trace_writer *writer;

	memset(fds, -1, FILE_COUNT * sizeof(*fds));
	for (size_t i = 0; i < FILE_COUNT; i++) {
		if (i != FILE_TASKS && (fds[i] = open_scratch_file()) < 0)
			return error_hint(error_errno("cannot make %s", name), SCRATCH_HINT);
	}
	TRY(trace_writer_create_for_sink(&sink, false, &writer));
	output_init(&scratch.events, fds[FILE_EVENTS], false);
	scratch.events.path = name;

	struct error *err = uftrace_import(path, with_values, writer);

	trace_writer_free(writer);
	err = error_first(err, output_deinit(&scratch.events));
	for (size_t i = 0; i < FILE_COUNT; i++)
		lseek(fds[i], 0, SEEK_SET);
	return err && !err->hint_count && strstr(err->message, name) ?
		       error_hint(err, SCRATCH_HINT) :
		       err;
}
