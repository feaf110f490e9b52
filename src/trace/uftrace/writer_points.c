// Points as the records of events. uftrace knows the fields of a few, and all others only by name.
#include <inttypes.h>

#include "base/text.h"
#include "trace/callsite.h"
#include "trace/uftrace/writer_state.h"

static uint32_t name_event(struct uftrace_writer *writer, const struct value_type *type)
{
	uint32_t key = type - writer->catalog->types.items;

	if (!map_get(&writer->event_ids, key)) {
		_cleanup_free_ char *name = uftrace_safe_text(type->name, " ");
		uint32_t id = UFTRACE_FIRST_NAMED_EVENT + writer->event_ids.count;

		buffer_printf(&writer->event_names, "EVENT: %" PRIu32 " %s%.200s\n", id,
			      strchr(name, ':') ? "" : "event:", name);
		map_set(&writer->event_ids, key, id);
		writer->features |= UFTRACE_NAMED_EVENTS;
	}
	return map_get(&writer->event_ids, key);
}

void uftrace_writer_put_point(struct uftrace_writer *writer, const struct event *note,
			      uint64_t time, struct buffer *out)
{
	struct values fields = note_values(&writer->catalog->types, note);
	const struct uftrace_counter_event *known = uftrace_counter_events;

	if (text_equal(fields.type->name, CALLSITE_POINT_NAME)) {
		writer->losses[LOSS_CALLSITES]++;
		return;
	}
	while (known->name && !text_equal(known->name, fields.type->name))
		known++;

	struct uftrace_record record = {
		time, uftrace_word(UFTRACE_EVENT, 0, known->id ?: name_event(writer, fields.type)) |
			      (known->id ? UFTRACE_HAS_PAYLOAD : 0)
	};
	size_t start = out->count;
	uint16_t length = 0;

	buffer_put_bytes(out, &record, sizeof(record));
	if (!known->id) {
		writer->losses[LOSS_POINT_FIELDS] += !!fields.type->members.count;
		return;
	}
	for (const char *const *field = known->fields; *field; field++)
		length += known->size;
	buffer_put_bytes(out, &length, sizeof(length));
	for (const char *const *field = known->fields; *field; field++) {
		struct value value = {};

		values_next(&fields, &value);
		buffer_put_bytes(out, &value.natural, known->size);
	}
	put_zeros_to(out, start, 8);
}
