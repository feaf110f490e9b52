#include "record/intake.h"

#include "abi/event.h"
#include "trace/format.h"

static void close_down_to(struct intake *intake, size_t depth, uint32_t kind, struct events *out)
{
	for (; intake->depth > depth; intake->depth--)
		array_push(out, (struct event){ .time = intake->time, .kind = kind });
	if (intake->fiber_depth > depth)
		intake->fiber_depth = 0;
}

void intake_close_all(struct intake *intake, uint32_t kind, struct events *out)
{
	close_down_to(intake, 0, kind, out);
}

static void suspend_fiber(struct intake *intake, struct events *out)
{
	if (intake->fiber_depth)
		close_down_to(intake, intake->fiber_depth - 1, EVENT_PAUSE, out);
}

static void open_call(struct intake *intake, uint32_t kind, uint32_t function, uint64_t value,
		      struct events *out)
{
	if (intake->depth == MAX_DEPTH)
		close_down_to(intake, MAX_DEPTH - 1, EVENT_LEAVE, out);
	array_push(out, (struct event){ intake->time, value, function, kind });
	intake->depth++;
}

static void convert_rare(struct intake *intake, uint32_t code, uint64_t value,
			 size_t function_count, struct events *out)
{
	switch (code) {
	case RAW_EXIT:
	case RAW_LEAVE:
		if (intake->depth > intake->fiber_depth)
			close_down_to(intake, intake->depth - 1,
				      code == RAW_EXIT ? EVENT_EXIT : EVENT_LEAVE, out);
		break;
	case RAW_INHERIT:
	case RAW_CONTINUE:
		open_call(intake, code == RAW_INHERIT ? EVENT_INHERIT : EVENT_CONTINUE,
			  value < function_count ? value : 0, 0, out);
		break;
	case RAW_ATTACH:
		suspend_fiber(intake, out);
		open_call(intake, EVENT_ATTACH, 0, value, out);
		intake->fiber_depth = intake->depth;
		intake->saw_fiber = true;
		break;
	case RAW_SUSPEND:
		suspend_fiber(intake, out);
		break;
	case RAW_LOST:
		intake_close_all(intake, EVENT_LEAVE, out);
		array_push(out, (struct event){ intake->time, value, 0, EVENT_LOST });
		break;
	case RAW_TRACE_ON:
	case RAW_TRACE_OFF:
		if (intake->gives_switches)
			array_push(out, (struct event){ intake->time, 0, 0,
							code == RAW_TRACE_ON ? EVENT_TRACE_ON :
									       EVENT_TRACE_OFF });
		break;
	default:
		if (code >= RAW_ENTRY)
			open_call(intake, EVENT_ENTRY,
				  code - RAW_ENTRY < function_count ? code - RAW_ENTRY : 0, 0, out);
	}
}

// Takes plain entries and exits for as long as they last and lie in the segment, with no branch
// on which is which. This loop sets the recorder's pace.
static __attribute__((noinline)) size_t convert_plain(struct intake *intake,
						      const struct segment *segment,
						      size_t function_count, const uint64_t *words,
						      size_t count, struct events *out)
{
	array_reserve(out, out->count + count);

	struct event *event = out->items + out->count;
	const uint64_t *word = words, *end = words + MIN(count, MAX_DEPTH - intake->depth);
	const uint64_t offset = intake->epoch - segment->start.ticks, slope = segment->slope;
	// So many ticks that their product with the slope fits in 64 bits.
	const uint64_t span = MIN(segment->ticks, UINT64_MAX / (slope + 1)),
		       base = segment->start.time;
	int64_t depth = (int64_t)(intake->depth - intake->fiber_depth);
	uint64_t time = intake->time;

	for (; word < end; word++, event++) {
		uint64_t raw = *word, ticks = offset + (uint32_t)raw;
		uint32_t function = (raw >> 32) - RAW_ENTRY;
		int64_t is_exit = -(int64_t)(raw >> 32 == RAW_EXIT); // all ones, or zero
		int64_t new_depth = depth + (is_exit | 1);

		function &= ~is_exit;
		if (unlikely(function >= function_count || ticks >= span || new_depth < 0))
			break;
		time = MAX(time, base + (ticks * slope >> 32));
		depth = new_depth;
		event->time = time;
		event->function = function;
		event->kind = EVENT_ENTRY & ~is_exit;
	}
	intake->time = time;
	intake->depth = depth + intake->fiber_depth;
	out->count += word - words;
	return word - words;
}

size_t intake_convert(struct intake *intake, struct timeline *timeline, size_t function_count,
		      const uint64_t *words, size_t count, struct events *out)
{
	struct segment segment = {};

	for (size_t at = 0;; at++) {
		at += convert_plain(intake, &segment, function_count, words + at, count - at, out);
		if (at == count)
			return at;

		uint64_t word = words[at];
		uint32_t code = word >> 32;
		bool has_value = code >= RAW_FIRST_WITH_VALUE && code < RAW_ENTRY;

		if (has_value && at + 1 == count)
			return at;

		uint64_t value = has_value ? words[++at] : 0;

		if (code == RAW_EPOCH) {
			intake->epoch = word << 32;
			continue;
		}
		// The start of a loss has no time of its own.
		if (code != RAW_LOST || value) {
			uint64_t time = timeline_convert_near(timeline, &segment,
							      intake->epoch | (uint32_t)word);

			intake->time = MAX(intake->time, time);
		}
		convert_rare(intake, code, value, function_count, out);
	}
}
