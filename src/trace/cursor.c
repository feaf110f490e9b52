#include "trace/cursor.h"

#include "base/progress.h"

void stream_cursor_init(struct stream_cursor *cursor, struct trace *trace, uint32_t stream,
			uint64_t from)
{
	*cursor = (struct stream_cursor){
		.trace = trace,
		.stream = stream,
		.next_entry = trace->extents[stream].first,
		.skip_before = from,
		.ended = !trace->extents[stream].chunks,
		.chunk.trace = trace,
	};
}

void stream_cursor_deinit(struct stream_cursor *cursor)
{
	chunk_deinit(&cursor->chunk);
	array_free(&cursor->bridge);
}

// Finds the stream's next chunk, or a later one if that still starts before `skip_before`.
static bool find_entry(struct stream_cursor *cursor, struct index_entry *found)
{
	uint64_t last = cursor->trace->extents[cursor->stream].last;
	struct index_entry entries[256];
	bool have_one = false;

	for (uint64_t at = cursor->next_entry, count; at <= last; at += count) {
		count = trace_read_index(cursor->trace, at, entries,
					 MIN(at == cursor->next_entry ? 8 : ARRAY_SIZE(entries),
					     last - at + 1));
		if (!count)
			break;
		for (size_t i = 0; i < count; i++) {
			if (entries[i].stream != cursor->stream)
				continue;
			if (have_one && entries[i].first_time >= cursor->skip_before)
				return true;
			*found = entries[i];
			have_one = true;
			cursor->next_entry = at + i + 1;
			if (cursor->started || found->first_time >= cursor->skip_before)
				return true;
		}
	}
	return have_one;
}

static void close_calls(struct stream_place place, uint32_t kind, struct events *bridge)
{
	for (size_t i = 0; i < place.depth; i++)
		array_push(bridge, (struct event){ .time = place.time, .kind = kind });
}

static void reopen_calls(const struct chunk *chunk, bool skipped, struct events *bridge)
{
	struct call_stack stack = {};
	uint64_t time = 0;

	chunk_open_calls(chunk, &stack);
	array_for_each(call, &stack) {
		struct event event = { chunk->time, call->fiber, call->function, call->kind };

		if (skipped)
			event.time = time = MAX(time, call->start);
		else if (call->kind != EVENT_ATTACH)
			event = (struct event){ chunk->time, 0, call->function, EVENT_INHERIT };
		array_push(bridge, event);
	}
	array_free(&stack);
}

void stream_bridge(struct stream_place place, const struct chunk *chunk, bool skipped,
		   struct events *bridge)
{
	if (!chunk) {
		close_calls(place, EVENT_CUT, bridge);
		return;
	}
	if (chunk->sequence == place.sequence && chunk->depth == place.depth)
		return;
	close_calls(place, EVENT_LEAVE, bridge);
	if (!skipped)
		array_push(bridge, (struct event){ .time = chunk->time, .kind = EVENT_LOST });
	reopen_calls(chunk, skipped, bridge);
}

static void load_next_chunk(struct stream_cursor *cursor)
{
	struct chunk *chunk = &cursor->chunk;
	struct stream_place place = { cursor->started ? chunk->sequence + 1 : 0, chunk->depth,
				      chunk->time };
	uint32_t first = cursor->trace->extents[cursor->stream].first_sequence;
	struct index_entry entry;

	cursor->bridge.count = cursor->bridge_used = 0;
	while (find_entry(cursor, &entry)) {
		progress_advance(entry.length);
		if (!chunk_load_entry(chunk, cursor->trace, &entry))
			continue;
		if (chunk->time < place.time) {
			trace_note_damaged_chunk(cursor->trace, entry.offset);
			continue;
		}
		stream_bridge(place, chunk,
			      !cursor->started && (chunk->time < cursor->skip_before ||
						   (first && chunk->sequence == first)),
			      &cursor->bridge);
		cursor->started = true;
		return;
	}
	chunk->ops = (struct bytes){};
	stream_bridge(place, NULL, false, &cursor->bridge);
	cursor->ended = true;
}

size_t stream_cursor_read(struct stream_cursor *cursor, struct event *events, size_t count)
{
	for (;; load_next_chunk(cursor)) {
		size_t given = MIN(count, cursor->bridge.count - cursor->bridge_used);

		if (given) {
			memcpy(events, cursor->bridge.items + cursor->bridge_used,
			       given * sizeof(*events));
			cursor->bridge_used += given;
			return given;
		}
		given = chunk_decode(&cursor->chunk, events, count);
		if (given || cursor->ended)
			return given;
	}
}
