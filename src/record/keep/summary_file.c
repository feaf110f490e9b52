#include "record/keep/summary_file.h"

#include "analysis/summarizer.h"
#include "base/log.h"
#include "base/units.h"
#include "trace/catalog_write.h"

// A young recording is saved often, and an old one spares the disk.
#define SHORTEST_PAUSE (100 * NS_PER_MS)
#define LONGEST_PAUSE (5 * NS_PER_SECOND)
enum { AGE_PER_PAUSE = 10, PAUSE_PER_SAVE = 50 };

struct summary_file {
	const struct home *home;
	struct summarizer *summarizer;
	int events_fd; // the file is empty, and tells readers that the recorder lives
	uint64_t started, next_save;
	bool failed; // at the last try
};

static struct error *save(struct summary_file *file, const struct catalog *catalog, uint64_t time)
{
	_cleanup_summary_ struct summary summary;
	_cleanup_buffer_ struct buffer meta = {};
	struct catalog saved = *catalog;

	summarizer_take(file->summarizer, catalog, time, &summary);
	saved.streams = (typeof(saved.streams)){};
	array_for_each(thread, &summary.threads)
		array_push(&saved.streams, thread->stream);
	catalog_write(&saved, &meta);
	array_free(&saved.streams);
	summary_write(&summary, &meta);

	_cleanup_close_ int fd = home_replace(file->home, META_FILE, &meta);

	return fd < 0 ? home_error(file->home) : NULL;
}

struct error *summary_file_create(struct trace_writer *writer, const struct home *home,
				  struct summary_file **ret)
{
	struct summary_file *file = xcalloc(1, sizeof(*file));

	*file = (struct summary_file){ home, summarizer_create(SUMMARY_OF_EVERYTHING),
				       home_create(home, EVENTS_FILE), clock_now(CLOCK_MONOTONIC) };
	*ret = file;
	if (file->events_fd < 0)
		return home_error(home);
	trace_mark_live(file->events_fd);
	trace_writer_set(writer, "summary", "1");
	return save(file, trace_writer_catalog(writer), 0);
}

bool summary_file_free(struct summary_file *file)
{
	bool is_whole = !file->failed;

	summarizer_free(file->summarizer);
	close_pointer(&file->events_fd);
	free(file);
	return is_whole;
}

// The counting goes on after a failure, as the disk may have room again by the next try.
static void save_or_warn(struct summary_file *file, const struct catalog *catalog, uint64_t time)
{
	struct error *err = save(file, catalog, time);
	bool had_failed = file->failed;

	file->failed = err;
	if (err && !had_failed)
		log_as_warning(error_hint(err, "the summary there is an earlier one"));
	else
		error_free(err);
}

static bool tick(void *context, const struct catalog *catalog, uint64_t time)
{
	struct summary_file *file = context;
	uint64_t now = clock_now(CLOCK_MONOTONIC), work = clock_now(CLOCK_THREAD_CPUTIME_ID);
	uint64_t pause = MIN((now - file->started) / AGE_PER_PAUSE, LONGEST_PAUSE);

	if (now < file->next_save)
		return true;
	save_or_warn(file, catalog, time);
	work = clock_now(CLOCK_THREAD_CPUTIME_ID) - work;
	file->next_save = now + MAX(MAX(pause, SHORTEST_PAUSE), work * PAUSE_PER_SAVE);
	return true;
}

static void see(void *context, const struct catalog *catalog, uint32_t stream,
		const struct event *events, size_t count)
{
	summarizer_see(((struct summary_file *)context)->summarizer, catalog, stream, events,
		       count);
}

static void end_stream(void *context, const struct catalog *catalog, uint32_t stream)
{
	summarizer_end_stream(((struct summary_file *)context)->summarizer, catalog, stream);
}

static void finish(void *context, const struct catalog *catalog)
{
	save_or_warn(context, catalog, 0);
}

struct trace_observer summary_file_observer(struct summary_file *file)
{
	return (struct trace_observer){ .see = see,
					.context = file,
					.tick = tick,
					.end_stream = end_stream,
					.finish = finish };
}
