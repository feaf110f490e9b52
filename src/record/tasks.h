// The lines of uftrace's task.txt, which scripts read for thread ids.
#pragma once

#include "trace/writer.h"

void tasks_add_image(struct trace_writer *writer, uint64_t time, pid_t pid, uint32_t image,
		     const char *path);
void tasks_add_library(struct trace_writer *writer, uint64_t time, pid_t pid, uint32_t image,
		       uint64_t base, const char *path);
void tasks_add_stream(struct trace_writer *writer, const struct stream *stream);
