#include "trace/enclosing.h"

struct enclosing_calls {
	struct call_stack calls; // as the stream's first chunk has them
	uint64_t since;
};

// Nothing happened in a stream between the horizon and its first chunk.
void enclosing_calls_find(struct trace *trace)
{
	uint64_t horizon = catalog_number(&trace->catalog, "horizon");
	_cleanup_chunk_ struct chunk chunk = {};

	for (uint32_t stream = 0; horizon && stream < trace->catalog.streams.count; stream++) {
		struct stream_extent *extent = &trace->extents[stream];
		struct index_entry entry;

		if (!extent->chunks || !trace_read_index(trace, extent->first, &entry, 1) ||
		    !entry.sequence || !chunk_load(&chunk, trace, entry.offset))
			continue;

		struct enclosing_calls *enclosing = xcalloc(1, sizeof(*enclosing));

		chunk_open_calls(&chunk, &enclosing->calls);
		extent->first_time = enclosing->since = MIN(chunk.time, horizon);
		extent->first_sequence = entry.sequence;
		map_set(&trace->enclosing, stream, (uintptr_t)enclosing);
	}
}

void enclosing_calls_clip(const struct chunk *chunk, struct call_stack *stack)
{
	const struct enclosing_calls *enclosing =
		(const struct enclosing_calls *)map_get(&chunk->trace->enclosing, chunk->stream);

	if (!enclosing)
		return;

	const struct call *first = enclosing->calls.items;
	uint64_t since = MIN(enclosing->since, chunk->time);
	size_t count = 0;

	while (count < MIN(stack->count, enclosing->calls.count) &&
	       stack->items[count].start == first[count].start &&
	       stack->items[count].function == first[count].function)
		count++;
	for (size_t i = 0; i < count; i++) {
		struct call *call = &stack->items[i];
		uint64_t dropped = first[i].children;

		// A callee that was open then has since been added whole.
		if (i + 1 == count && count < enclosing->calls.count)
			dropped += subtract_or_zero(since, first[count].start);
		call->children = subtract_or_zero(call->children, dropped);
		if (call->kind != EVENT_ATTACH) {
			call->kind = EVENT_INHERIT;
			call->fiber = MAX(subtract_or_zero(since, call->start), 1);
		}
		call->start = MAX(call->start, since);
	}
}

void enclosing_calls_deinit(struct trace *trace)
{
	map_for_each(entry, &trace->enclosing) {
		array_free(&((struct enclosing_calls *)entry->value)->calls);
		free((struct enclosing_calls *)entry->value);
	}
	map_deinit(&trace->enclosing);
}
