// A snapshot, or a trace made with --max-size, has dropped its oldest events. Each stream then
// begins inside calls whose entries are gone.
#pragma once

#include "trace/chunk.h"

// Once the extents are known: finds the calls that were open where each stream now begins.
void enclosing_calls_find(struct trace *trace);
// Among the calls open at the chunk's start, makes those begin where the stream now does. Each
// becomes an EVENT_INHERIT, with how long it had been open by then as its `fiber`.
void enclosing_calls_clip(const struct chunk *chunk, struct call_stack *stack);

void enclosing_calls_deinit(struct trace *trace);
