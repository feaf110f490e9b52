#include "trace/uftrace/payloads.h"

#include <inttypes.h>

#include "base/text.h"
#include "trace/callsite.h"
#include "trace/note.h"

void note_maker_deinit(struct note_maker *maker)
{
	map_deinit(&maker->point_types);
	map_deinit(&maker->variable_types);
	map_deinit(&maker->event_names);
	map_deinit(&maker->places);
	map_deinit(&maker->names);
	strings_deinit(&maker->owned);
	free(maker->event_text);
}

static const char *name_of(struct note_maker *maker, const struct listed_symbol *symbol)
{
	if (!map_get(&maker->names, (uintptr_t)symbol)) {
		array_push(&maker->owned, demangle(symbol->name, DEMANGLE_SIMPLE));
		map_set(&maker->names, (uintptr_t)symbol, (uintptr_t)*array_last(&maker->owned));
	}
	return (const char *)map_get(&maker->names, (uintptr_t)symbol);
}

// Sets *inside to how far into the symbol the address is.
static const struct listed_symbol *symbol_at(struct note_maker *maker, struct uftrace_image *image,
					     uint64_t address, uint64_t time, uint64_t *inside)
{
	struct uftrace_tasks *tasks = maker->source->tasks;
	struct uftrace_mapping mapping = uftrace_locate(tasks, image, address, time);
	const struct listed_symbol *symbol =
		mapping.module && mapping.module != tasks->python ?
			uftrace_module_symbol(tasks->modules, mapping.module,
					      address - mapping.start) :
			NULL;

	*inside = symbol ? address - mapping.start - symbol->address : 0;
	return symbol;
}

static void put_pointer(struct note_maker *maker, struct uftrace_image *image, uint64_t address,
			uint64_t time, struct buffer *out)
{
	uint64_t inside;
	const struct listed_symbol *symbol = symbol_at(maker, image, address, time, &inside);
	_cleanup_free_ char *place =
		inside ? xasprintf("%s+%#" PRIx64, name_of(maker, symbol), inside) : NULL;

	note_put_pointer(out, address, place ?: symbol ? name_of(maker, symbol) : "");
}

// uftrace stores words in place of a string that it could not read.
static void put_string(const uint8_t *bytes, size_t length, struct buffer *out)
{
	char text[32] = "", *end = text;
	uint64_t address = 0;

	if (length < sizeof(text) && length >= 4 && (*bytes == '<' || *bytes == 'N'))
		memcpy(text, bytes, length);
	if (text_starts_with(text, "<0x"))
		address = strtoull(text + 1, &end, 16);
	if (length == strlen(text) &&
	    (text_equal(text, "NULL") || (address && text_equal(end, ">"))))
		note_put_missing_string(out, address);
	else
		note_put_string(out, bytes, length, false);
}

static void put_struct(const uint8_t *bytes, size_t size, struct buffer *out)
{
	size_t whole = note_begin_group(out);

	if (size) {
		size_t array = note_begin_group(out);

		for (size_t i = 0; i < size; i++)
			note_put_number(out, bytes[i]);
		note_end_group(out, array);
	}
	note_end_group(out, whole);
}

static int64_t extend_sign(uint64_t value, size_t size)
{
	unsigned unused = (64 - 8 * size) % 64;

	return (int64_t)(value << unused) >> unused;
}

void note_maker_put_values(struct note_maker *maker, struct uftrace_image *image,
			   const struct record *record, struct buffer *out)
{
	const struct uftrace_directory *directory = maker->source->directory;
	const struct payload_layout *layout = uftrace_layout(maker->source->specs, record->function,
							     record->kind == UFTRACE_EXIT);
	const uint8_t *at = record->payload.at;

	note_begin(out, NOTE_VALUES, layout->type);
	array_for_each(item, &layout->items) {
		size_t size = item->size;
		uint64_t value = size && size <= 8 ? uftrace_integer(directory, at, size) : 0;

		switch (item->format) {
		case 's':
		case 'S':
			size = 2 + uftrace_integer(directory, at, 2);
			put_string(at + 2, size - 2, out);
			break;
		case 't':
			put_struct(at, size, out);
			break;
		case 'f':
			buffer_put_bytes(out, size <= 8 ? (const void *)&value : at, size);
			break;
		case 'p':
			put_pointer(maker, image, value, record->time, out);
			break;
		case 'u':
		case 'x':
		case 'o':
			note_put_number(out, value);
			break;
		default:
			note_put_signed(out, extend_sign(value, item->value_size));
		}
		at += uftrace_padded(size, 4);
	}
}

static uint32_t add_type(struct note_maker *maker, struct value_type type)
{
	return trace_writer_add_type(maker->source->directory->writer, &type);
}

static uint32_t add_point_type(struct note_maker *maker, const char *name,
			       struct type_member *members, size_t count)
{
	return add_type(maker, (struct value_type){ VALUE_STRUCT, .name = (char *)name,
						    .members = { members, count } });
}

static uint32_t add_counter_type(struct note_maker *maker,
				 const struct uftrace_counter_event *event)
{
	struct type_member members[ARRAY_SIZE(event->fields)];
	uint32_t format = text_starts_with(event->name, "diff:") ? FORMAT_DIFFERENCE :
								   FORMAT_SIGNED;
	uint32_t field = add_type(maker, (struct value_type){ VALUE_SIGNED, format, event->size,
							      (char *)event->unit });
	size_t count = 0;

	for (; event->fields[count]; count++)
		members[count] = (struct type_member){ (char *)event->fields[count], field };
	return add_point_type(maker, event->name, members, count);
}

// events.txt has lines of the form "EVENT: ID NAME".
static uint32_t add_named_type(struct note_maker *maker, uint64_t id)
{
	if (!maker->event_text) {
		maker->event_text =
			uftrace_read_file(maker->source->directory, UFTRACE_EVENTS_FILE, NULL) ?:
				xstrdup("");
		for (char *rest = maker->event_text, *line; (line = strsep(&rest, "\n"));) {
			if (!text_starts_with(line, "EVENT: "))
				continue;

			uint64_t named = strtoull(line + strlen("EVENT: "), &line, 10);

			if (*line == ' ')
				map_set(&maker->event_names, named, (uintptr_t)line + 1);
		}
	}

	_cleanup_free_ char *unknown = xasprintf("event:%" PRIu64, id);

	return add_point_type(maker, (const char *)map_get(&maker->event_names, id) ?: unknown,
			      NULL, 0);
}

static uint64_t take(const struct note_maker *maker, struct bytes *payload, size_t size)
{
	const void *bytes = size ? bytes_take(payload, size) : NULL;

	return bytes ? uftrace_integer(maker->source->directory, bytes, size) : 0;
}

// The payload is the variable's address, and then its bytes.
static void put_variable(struct note_maker *maker, struct uftrace_image *image, uint64_t time,
			 struct bytes payload, struct buffer *out)
{
	uint64_t address = take(maker, &payload, maker->source->directory->word_size), inside;
	const struct listed_symbol *symbol = symbol_at(maker, image, address, time, &inside);

	if (!map_get(&maker->variable_types, (uintptr_t)symbol)) {
		struct type_member member = {
			(char *)(symbol ? name_of(maker, symbol) : "unknown"),
			add_type(maker,
				 (struct value_type){ VALUE_UNSIGNED, FORMAT_BARE_HEXADECIMAL, 8 })
		};

		map_set(&maker->variable_types, (uintptr_t)symbol,
			add_point_type(maker, "watch:var", &member, 1));
	}
	note_begin(out, NOTE_POINT, map_get(&maker->variable_types, (uintptr_t)symbol));
	note_put_number(out, take(maker, &payload, MIN(bytes_left(&payload), 8)));
}

static const char *describe_callsite(struct note_maker *maker, struct uftrace_image *image,
				     uint64_t address, uint64_t time)
{
	struct uftrace_mapping mapping = uftrace_locate(maker->source->tasks, image, address, time);

	if (!mapping.module)
		return "";

	uint64_t offset = address - mapping.start, inside;
	uint64_t key = (uint64_t)uftrace_module_id(maker->source->tasks->modules, mapping.module)
			       << 40 ^
		       offset;

	if (!map_get(&maker->places, key)) {
		const struct listed_symbol *symbol =
			symbol_at(maker, image, address, time, &inside);
		struct source_lines *lines = uftrace_module_lines(mapping.module);
		char *place = lines ? source_lines_describe(lines, offset + mapping.module->start) :
				      NULL;

		if (!place)
			place = symbol ? xasprintf("%s+%#" PRIx64, name_of(maker, symbol), inside) :
					 xstrdup("");
		array_push(&maker->owned, place);
		map_set(&maker->places, key, (uintptr_t)place);
	}
	return (const char *)map_get(&maker->places, key);
}

// `counter` is the table's last row unless the event is one of those.
static uint32_t add_event_type(struct note_maker *maker,
			       const struct uftrace_counter_event *counter, uint64_t id)
{
	if (counter->name)
		return add_counter_type(maker, counter);
	if (id == UFTRACE_EVENT_CALLSITE)
		return callsite_add_type(maker->source->directory->writer);
	return add_named_type(maker, id);
}

void note_maker_put_event(struct note_maker *maker, struct uftrace_image *image,
			  const struct record *record, struct buffer *out)
{
	const struct uftrace_counter_event *counter = uftrace_counter_events;
	struct bytes payload = record->has_payload ? record->payload : (struct bytes){};
	uint64_t id = record->address;

	take(maker, &payload, sizeof(uint16_t));
	if (id == UFTRACE_EVENT_WATCH_VARIABLE) {
		put_variable(maker, image, record->time, payload, out);
		return;
	}
	while (counter->name && counter->id != id)
		counter++;
	if (!map_get(&maker->point_types, id))
		map_set(&maker->point_types, id, add_event_type(maker, counter, id));
	note_begin(out, NOTE_POINT, map_get(&maker->point_types, id));
	for (const char *const *field = counter->fields;
	     *field && bytes_left(&payload) >= counter->size; field++)
		note_put_signed(out,
				extend_sign(take(maker, &payload, counter->size), counter->size));
	if (id == UFTRACE_EVENT_CALLSITE) {
		uint64_t address = take(maker, &payload, sizeof(uint64_t));
		const char *place = describe_callsite(maker, image, address, record->time);

		note_put_number(out, address);
		note_put_string(out, place, strlen(place), false);
	}
}
