#include "trace/chunk.h"

#include <zstd.h>

#include "trace/enclosing.h"
#include "trace/note.h"
#include "trace/values.h"

void chunk_deinit(struct chunk *chunk)
{
	buffer_deinit(&chunk->section);
	buffer_deinit(&chunk->unpacked);
}

static bool read_section(struct chunk *chunk, struct section_header *header)
{
	const struct trace *trace = chunk->trace;

	if (!trace_read_events(trace, header, sizeof(*header), chunk->offset) ||
	    header->magic != SECTION_MAGIC || header->length > MAX_SECTION_BYTES ||
	    chunk->offset + sizeof(*header) + header->length > trace->events_size)
		return false;

	size_t size = sizeof(*header) + header->length;

	array_reserve(&chunk->section, size);
	chunk->section.count = size;
	return trace_read_events(trace, chunk->section.items, size, chunk->offset) &&
	       section_is_intact(chunk->section.items, size, header);
}

static struct call read_call(struct bytes *bytes, const struct chunk *chunk)
{
	struct call call = { .kind = bytes_bounded(bytes, EVENT_ATTACH) };
	uint64_t id = bytes_number(bytes);

	if (call.kind == EVENT_ATTACH)
		call.fiber = id;
	else if (id < chunk->trace->catalog.functions.count)
		call.function = id;
	call.start = chunk->time - bytes_bounded(bytes, chunk->time);
	call.children = bytes_number(bytes);
	bytes->failed |= !event_opens(call.kind);
	return call;
}

static bool read_planes(struct chunk *chunk, struct bytes *payload, bool compressed)
{
	struct bytes *planes[] = { &chunk->ops, &chunk->data };
	size_t sizes[2], used = 0;

	for (size_t i = 0; i < 2; i++) {
		sizes[i] = bytes_bounded(payload, MAX_PLANE_BYTES);

		size_t stored = compressed ? bytes_bounded(payload, MAX_SECTION_BYTES) : sizes[i];
		const void *plane = bytes_take(payload, stored);

		*planes[i] = bytes_over(plane, plane ? stored : 0);
	}
	if (payload->failed || sizes[0] % sizeof(uint16_t))
		return false;
	array_reserve(&chunk->unpacked, compressed ? sizes[0] + sizes[1] + 1 : 0);
	for (size_t i = 0; i < 2 && compressed; used += sizes[i++]) {
		uint8_t *plane = chunk->unpacked.items + used;

		if (ZSTD_decompress(plane, sizes[i], planes[i]->at, bytes_left(planes[i])) !=
		    sizes[i])
			return false;
		*planes[i] = bytes_over(plane, sizes[i]);
	}
	return true;
}

bool chunk_load(struct chunk *chunk, const struct trace *trace, uint64_t offset)
{
	struct section_header header;

	chunk->trace = trace;
	chunk->offset = offset;
	chunk->ops = (struct bytes){};
	chunk->is_foreign = false;
	chunk->section.count = 0;
	if (!read_section(chunk, &header))
		return false;
	chunk->is_foreign = header.type != SECTION_CHUNK;
	if (chunk->is_foreign)
		return false;

	struct bytes payload = bytes_over(chunk->section.items + sizeof(header), header.length);

	chunk->stream = bytes_bounded(&payload, UINT32_MAX);
	chunk->sequence = bytes_bounded(&payload, UINT32_MAX);
	chunk->time = bytes_bounded(&payload, INT64_MAX);
	chunk->shared_calls = bytes_bounded(&payload, MAX_DEPTH);
	chunk->shared_offset = chunk->shared_calls ? bytes_bounded(&payload, offset) : 0;
	chunk->depth =
		chunk->shared_calls + bytes_bounded(&payload, MAX_DEPTH - chunk->shared_calls);
	chunk->own_calls = payload;
	for (size_t i = chunk->shared_calls; i < chunk->depth && !payload.failed; i++)
		read_call(&payload, chunk);
	bytes_number(&payload); // the time that the chunk spans

	// A shared call is stored in some earlier chunk, as four numbers.
	if (chunk->shared_calls <= offset / 4 && !(header.flags & ~SECTION_COMPRESSED) &&
	    read_planes(chunk, &payload, header.flags & SECTION_COMPRESSED))
		return true;
	chunk->ops = (struct bytes){};
	return false;
}

bool chunk_load_entry(struct chunk *chunk, struct trace *trace, const struct index_entry *entry)
{
	if (chunk_load(chunk, trace, entry->offset) && chunk->stream == entry->stream)
		return true;
	chunk->ops = (struct bytes){};
	trace_note_damaged_chunk(trace, entry->offset);
	return false;
}

// Fills in the calls that the chunk itself holds, below depth `end`.
static void copy_own_calls(const struct chunk *chunk, struct call *calls, size_t end)
{
	struct bytes own = chunk->own_calls;

	for (size_t i = chunk->shared_calls; i < end; i++)
		calls[i] = read_call(&own, chunk);
}

void chunk_open_calls(const struct chunk *chunk, struct call_stack *stack)
{
	_cleanup_chunk_ struct chunk earlier = {};
	size_t missing = chunk->shared_calls;
	uint64_t offset = chunk->shared_offset;

	array_reserve(stack, chunk->depth);
	stack->count = chunk->depth;
	copy_own_calls(chunk, stack->items, chunk->depth);
	for (int hops = 0; missing && hops < MAX_REFERENCES; hops++) {
		if (!chunk_load(&earlier, chunk->trace, offset) || earlier.depth < missing ||
		    earlier.time > chunk->time)
			break;
		copy_own_calls(&earlier, stack->items, missing);
		missing = MIN(missing, earlier.shared_calls);
		offset = earlier.shared_offset;
	}
	while (missing--)
		stack->items[missing] =
			(struct call){ .start = chunk->time, .kind = EVENT_INHERIT };
	enclosing_calls_clip(chunk, stack);
}

static uint16_t next_op(struct bytes *ops)
{
	uint16_t op;

	memcpy(&op, ops->at, sizeof(op));
	ops->at += sizeof(op);
	return op;
}

static bool decode_note(struct chunk *chunk, struct event *event)
{
	size_t size = bytes_number(&chunk->data);
	const uint8_t *bytes = bytes_take(&chunk->data, size);

	if (!chunk->gives_notes || !bytes ||
	    !note_has_known_type(&chunk->trace->catalog.types, bytes_over(bytes, size)))
		return false;
	*event = note_event(0, bytes, size);
	return true;
}

// Everything but a plain entry or exit. False if there is no event to give.
static bool decode_rare(struct chunk *chunk, uint16_t op, struct event *event)
{
	uint64_t function = 0;

	event->kind = op;
	event->value = 0;
	if (op >= OP_WIDE_ENTRY && bytes_left(&chunk->ops)) {
		event->kind = EVENT_ENTRY;
		function = (uint64_t)(op - OP_WIDE_ENTRY) << 16 | next_op(&chunk->ops);
	} else if (op == OP_NOTE) {
		return decode_note(chunk, event);
	} else if (op > EVENT_LOST) {
		chunk->data.failed = true;
	} else if (!event_closes(op)) {
		function = bytes_number(&chunk->data);
		event->value = bytes_number(&chunk->data);
	}
	event->function = function < chunk->trace->catalog.functions.count ? function : 0;
	return true;
}

static size_t decode(struct chunk *chunk, struct event *events, size_t count)
{
	size_t function_count = chunk->trace->catalog.functions.count, depth = chunk->depth;
	struct bytes ops = chunk->ops, data = chunk->data;
	struct event *event = events;
	uint64_t time = chunk->time;

	while (event < events + count && ops.at < ops.end) {
		uint16_t op = next_op(&ops);
		uint64_t step = bytes_number(&data);
		size_t new_depth;

		if (likely(op == EVENT_EXIT) |
		    likely((uint16_t)(op - OP_ENTRY) < OP_WIDE_ENTRY - OP_ENTRY)) {
			// No branch here: whether an entry or an exit comes next is hard to predict.
			uint32_t is_entry = op != EVENT_EXIT, function = op - OP_ENTRY;

			event->kind = is_entry * EVENT_ENTRY;
			event->function = function & -(uint32_t)(function < function_count);
			new_depth = depth + 2UL * is_entry - 1;
		} else {
			chunk->ops = ops;
			chunk->data = data;

			bool given = decode_rare(chunk, op, event);

			ops = chunk->ops;
			data = chunk->data;
			if (!given && !data.failed && step <= INT64_MAX - time) {
				time += step;
				continue;
			}
			new_depth = depth + event_opens(event->kind) - event_closes(event->kind);
		}
		if (unlikely(data.failed | (new_depth > MAX_DEPTH) | (step > INT64_MAX - time))) {
			trace_note_damaged_chunk((struct trace *)chunk->trace, chunk->offset);
			ops.at = ops.end;
			break;
		}
		depth = new_depth;
		time += step;
		event++->time = time;
	}
	chunk->ops = ops;
	chunk->data = data;
	chunk->depth = depth;
	chunk->time = time;
	return event - events;
}

size_t chunk_decode(struct chunk *chunk, struct event *events, size_t count)
{
	// The last place is kept for the event that values belong to.
	size_t given = decode(chunk, events, count - chunk->gives_notes);

	while (unlikely(chunk->gives_notes) && given && events[given - 1].kind == EVENT_VALUES) {
		if (!decode(chunk, &events[given], 1))
			given--;
		else if (events[given].kind != EVENT_VALUES)
			given++;
		else
			events[given - 1] = events[given];
	}
	return given;
}
