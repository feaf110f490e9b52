// The properties that every trace has, whatever its source.
#pragma once

#include "record/record.h"
#include "trace/writer.h"

void describe_recorder(struct trace_writer *writer, const struct record_options *options,
		       clockid_t clock);
