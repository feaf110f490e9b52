// The files events.N of a trace made with --max-size, read as if they were one.
#pragma once

#include "trace/reader.h"

// Opens the parts that are newer than those already open, and brings `events_size` up to date.
void parts_open(struct trace *trace);
// Closes those that end by `offset`, for a reader that will not go back.
void parts_close_before(struct trace *trace, uint64_t offset);
bool parts_read(const struct trace *trace, void *bytes, size_t size, uint64_t offset);

void parts_deinit(struct trace *trace);
