#include "trace/values.h"

#include <math.h>

#include "trace/format.h"
#include "trace/note.h"

// NULL unless it is a struct.
static const struct value_type *read_note_type(const struct value_types *types, struct bytes *bytes)
{
	uint64_t id = bytes_number(bytes) >> 1;

	return id < types->count && types->items[id].kind == VALUE_STRUCT ? &types->items[id] :
									    NULL;
}

bool note_has_known_type(const struct value_types *types, struct bytes bytes)
{
	return read_note_type(types, &bytes);
}

struct values note_values(const struct value_types *types, const struct event *note)
{
	struct values values = { types, .bytes = note ? note_bytes(note) : (struct bytes){} };

	values.type = read_note_type(types, &values.bytes) ?: types->items;
	return values;
}

// The x87's 80 bits, worked out so that any machine can read them.
static long double extended_float(const uint8_t *bytes)
{
	uint64_t fraction;
	int exponent = (bytes[9] & 0x7f) << 8 | bytes[8];
	long double size;

	memcpy(&fraction, bytes, sizeof(fraction));
	if (exponent == 0x7fff)
		size = fraction << 1 ? NAN : INFINITY;
	else
		size = ldexpl(fraction, MAX(exponent, 1) - 16383 - 63);
	return bytes[9] & 0x80 ? -size : size;
}

static long double read_float(struct bytes *bytes, size_t size)
{
	const uint8_t *at = bytes_take(bytes, size);
	float narrow;
	double wide;

	if (at && size == sizeof(narrow))
		return *(float *)memcpy(&narrow, at, size);
	if (at && size == sizeof(wide))
		return *(double *)memcpy(&wide, at, size);
	if (at && size == 10)
		return extended_float(at);
	bytes->failed = true;
	return 0;
}

static void read_string(struct bytes *bytes, struct value *value)
{
	uint64_t head = bytes_number(bytes);

	if (head == STRING_UNREADABLE)
		value->address = bytes_number(bytes);
	if ((head & 3) < STRING_WHOLE)
		return;
	value->is_cut = (head & 3) == STRING_CUT;
	value->length = head >> 2;
	value->text = bytes_take(bytes, value->length);
}

static void read_group(struct values *values, struct value *value)
{
	size_t size = bytes_number(&values->bytes);
	const void *start = bytes_take(&values->bytes, size);

	if (start && values->depth < MAX_VALUE_DEPTH)
		value->members = (struct values){ values->types, value->type,
						  bytes_over(start, size), 0, values->depth + 1 };
}

static void read_value(struct values *values, struct value *value)
{
	struct bytes *bytes = &values->bytes;

	switch (value->kind) {
	case VALUE_NONE:
	case VALUE_UNSIGNED:
	case VALUE_BOOLEAN:
		value->natural = bytes_number(bytes);
		break;
	case VALUE_SIGNED:
	case VALUE_CHARACTER:
	case VALUE_ENUM:
		value->integer = unfold_sign(bytes_number(bytes));
		break;
	case VALUE_FLOAT:
		value->real = read_float(bytes, value->type->size);
		break;
	case VALUE_STRING:
		read_string(bytes, value);
		break;
	case VALUE_POINTER:
		value->address = bytes_number(bytes);
		value->text = bytes_string(bytes);
		value->length = strlen(value->text);
		if (value->type->members.count)
			read_group(values, value);
		break;
	case VALUE_STRUCT:
	case VALUE_ARRAY:
		read_group(values, value);
		break;
	default: // from a later release: where it ends is not known
		bytes->failed = true;
	}
}

bool values_next(struct values *values, struct value *value)
{
	if (!bytes_left(&values->bytes) || values->bytes.failed)
		return false;

	size_t index = values->type->kind == VALUE_ARRAY ? 0 : values->next;

	if (index >= values->type->members.count)
		return false;

	const struct type_member *member = &values->type->members.items[index];
	const struct value_type *type = &values->types->items[member->type];

	if (type->kind == VALUE_ANY)
		type = &values->types
				->items[bytes_bounded(&values->bytes, values->types->count - 1)];
	values->next++;
	value->kind = type->kind;
	value->type = type;
	value->name = member->name;
	value->number = member->number;
	value->natural = value->length = 0;
	value->real = 0;
	value->text = NULL;
	value->is_cut = false;
	value->members = (struct values){ values->types, type };
	read_value(values, value);
	return !values->bytes.failed;
}
