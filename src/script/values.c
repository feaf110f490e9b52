#include "script/values.h"

#include "base/text.h"
#include "trace/uftrace/format.h"
#include "trace/value_text.h"

// uftrace's numbers for the events that are not counters, from the first of each run on.
static const struct {
	uint64_t first;
	const char *names[9];
} event_numbers[] = {
	{ UFTRACE_EVENT_WATCH_VARIABLE, { "watch:var", "callsite" } },
	{ 200001,
	  { "linux:sched-in", "linux:sched-out", "linux:schedule", "linux:task-new",
	    "linux:task-exit", "linux:task-name", "linux:sched-out (pre-empted)",
	    "linux:schedule (pre-empted)" } },
	{ 200002, { "linux:sched-out (for callsight)" } },
	{ 2000000, { "external-data" } },
};

uint64_t script_event_number(const char *name)
{
	for (const struct uftrace_counter_event *each = uftrace_counter_events; each->name;
	     each++) {
		if (text_equal(each->name, name))
			return each->id;
	}
	for (size_t run = 0; run < ARRAY_SIZE(event_numbers); run++) {
		for (size_t i = 0; event_numbers[run].names[i]; i++) {
			if (text_equal(event_numbers[run].names[i], name))
				return event_numbers[run].first + i;
		}
	}
	return 0;
}

void script_values_clear(struct script_values *values)
{
	array_for_each(value, values)
		buffer_deinit(&value->text);
	values->count = 0;
}

// uftrace gives a script the bits of a negative number, as wide as its type.
static struct script_value convert_signed(const struct value *value, unsigned style)
{
	uint32_t size = value->type->size;

	if (!(style & VALUES_CLASSIC))
		return (struct script_value){ SCRIPT_SIGNED, value->natural };
	if (size && size < sizeof(uint64_t))
		return (struct script_value){ SCRIPT_UNSIGNED,
					      value->natural & ((1ULL << 8 * size) - 1) };
	return (struct script_value){ SCRIPT_WORD, value->natural };
}

static struct script_value convert_to_text(const struct value *value, unsigned style)
{
	struct script_value converted = { SCRIPT_TEXT };
	struct buffer *text = &converted.text;

	if (value->kind == VALUE_CHARACTER && !value_is_eof(value)) {
		array_push(text, (uint8_t)value->integer);
	} else if (value->kind == VALUE_STRING && value->text) {
		buffer_put_bytes(text, value->text, value->length);
		buffer_put_bytes(text, "...", value->is_cut ? 3 : 0);
	} else if (value->kind == VALUE_STRUCT && (style & VALUES_CLASSIC)) {
		buffer_printf(text, "struct: %s{}", value->type->name);
	} else {
		value_format(text, value, 0);
	}
	array_reserve(text, 1);
	return converted;
}

static struct script_value convert(const struct value *value, unsigned style)
{
	switch (value->kind) {
	case VALUE_SIGNED:
	case VALUE_ENUM:
		return convert_signed(value, style);
	case VALUE_UNSIGNED:
	case VALUE_BOOLEAN:
	case VALUE_POINTER:
		return (struct script_value){ SCRIPT_UNSIGNED, value->natural };
	case VALUE_FLOAT:
		return (struct script_value){ SCRIPT_REAL, .real = (double)value->real };
	default:
		return convert_to_text(value, style);
	}
}

void script_values_add(struct script_values *converted, struct values values, unsigned style)
{
	for (struct value value; values_next(&values, &value);)
		array_push(converted, convert(&value, style));
}

void script_values_add_point(struct script_values *converted, struct values point, unsigned style)
{
	struct script_value fields = { SCRIPT_TEXT };

	point_format_fields(&fields.text, point, style);
	array_push(converted, fields);
}
