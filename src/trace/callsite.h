// Where a call was made: a point that follows its entry, with the return address and that as text.
#pragma once

#include "trace/writer.h"

#define CALLSITE_POINT_NAME "callsite"

uint32_t callsite_add_type(struct trace_writer *writer);
