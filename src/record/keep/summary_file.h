// record --summary: counts the events as they come, and saves the numbers now and then.
#pragma once

#include "record/observer.h"
#include "trace/home.h"
#include "trace/writer.h"

struct summary_file;

// Borrows the writer and the directory, which is an empty summary when this returns.
struct error *summary_file_create(struct trace_writer *writer, const struct home *home,
				  struct summary_file **ret);
// False if the last numbers could not be saved.
bool summary_file_free(struct summary_file *file);

struct trace_observer summary_file_observer(struct summary_file *file);
