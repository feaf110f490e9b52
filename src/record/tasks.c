#include "record/tasks.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"

// Takes over `details`.
static void add_line(struct trace_writer *writer, const char *type, uint64_t time, char *details)
{
	_cleanup_free_ char *printable = text_printable(details);
	_cleanup_free_ char *line = xasprintf("%s timestamp=%llu.%09llu %s", type,
					      time / NS_PER_SECOND, time % NS_PER_SECOND,
					      printable);

	trace_writer_add_task_line(writer, line);
	free(details);
}

void tasks_add_image(struct trace_writer *writer, uint64_t time, pid_t pid, uint32_t image,
		     const char *path)
{
	add_line(writer, "SESS", time,
		 xasprintf("pid=%d sid=%016" PRIx32 " exename=\"%s\"", pid, image, path));
}

void tasks_add_library(struct trace_writer *writer, uint64_t time, pid_t pid, uint32_t image,
		       uint64_t base, const char *path)
{
	add_line(writer, "DLOP", time,
		 xasprintf("tid=%d sid=%016" PRIx32 " base=%" PRIx64 " libname=\"%s\"", pid, image,
			   base, path));
}

void tasks_add_stream(struct trace_writer *writer, const struct stream *stream)
{
	if (stream->flags & STREAM_FORKED)
		add_line(writer, "FORK", stream->start,
			 xasprintf("pid=%d ppid=%d", stream->pid, stream->parent_pid));
	else
		add_line(writer, "TASK", stream->start,
			 xasprintf("tid=%d pid=%d", stream->tid, stream->pid));
}
