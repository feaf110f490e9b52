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

// Takes plain entries and exits for as long as they last, with no branch on which is which.
static size_t convert_plain(struct intake *intake, struct timeline *timeline,
			    struct segment *cached, size_t function_count, const uint64_t *words,
			    size_t count, struct events *out)
{
	array_reserve(out, out->count + count);

	struct event *event = out->items + out->count;
	struct segment segment = *cached;
	uint64_t epoch = intake->epoch, time = intake->time;
	size_t depth = intake->depth - intake->fiber_depth, room = MAX_DEPTH - intake->fiber_depth;
	size_t taken = 0;

	for (; taken < count; taken++, event++) {
		uint64_t word = words[taken];
		uint32_t code = word >> 32, is_entry = code - RAW_ENTRY < function_count;
		size_t new_depth = depth + 2UL * is_entry - 1;

		if (unlikely(!(is_entry | (code == RAW_EXIT)) | (new_depth > room)))
			break;

		uint64_t converted =
			timeline_convert_near(timeline, &segment, epoch | (uint32_t)word);

		time = MAX(time, converted);
		depth = new_depth;
		event->time = time;
		event->function = (code - RAW_ENTRY) & -is_entry;
		event->kind = is_entry * EVENT_ENTRY;
	}
	*cached = segment;
	intake->time = time;
	intake->depth = depth + intake->fiber_depth;
	out->count += taken;
	return taken;
}

size_t intake_convert(struct intake *intake, struct timeline *timeline, size_t function_count,
		      const uint64_t *words, size_t count, struct events *out)
{
	struct segment segment = {};

	for (size_t at = 0;; at++) {
		at += convert_plain(intake, timeline, &segment, function_count, words + at,
				    count - at, out);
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
