// A payload has no types: its layout is the A: or R: line of its function in a .dbg file. Those go
// by address, so unlike the specs in `info` they hold for any name, and tell overloads apart.
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "trace/uftrace/writer_state.h"
#include "trace/value_text.h"

enum { MOST_SLOTS = 100, EXTENDED_BYTES = 10 };

static bool is_integer_size(uint32_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

// The x87's 80 bits, worked out so that any machine can write them.
static void put_extended_float(struct buffer *out, long double value)
{
	int exponent = 0;
	uint64_t fraction = isnan(value) ? 3ULL << 62 :
			    isinf(value) ? 1ULL << 63 :
					   (uint64_t)ldexpl(frexpl(fabsl(value), &exponent), 64);
	int biased = !isfinite(value) ? 0x7fff : fraction ? exponent + 16382 : 0;
	uint16_t top = MAX(biased, 0) | (signbit(value) ? 0x8000 : 0);

	if (fraction && biased < 1)
		fraction = 1 - biased < 64 ? fraction >> (1 - biased) : 0;
	buffer_put_bytes(out, &fraction, sizeof(fraction));
	buffer_put_bytes(out, &top, sizeof(top));
}

static void put_number(struct buffer *out, const struct value *value, uint32_t size)
{
	float narrow = (float)value->real;
	double wide = (double)value->real;

	if (value->kind != VALUE_FLOAT)
		buffer_put_bytes(out, &value->natural, size);
	else if (size == EXTENDED_BYTES)
		put_extended_float(out, value->real);
	else
		buffer_put_bytes(out, size == sizeof(narrow) ? (void *)&narrow : &wide, size);
}

// Lays a struct's members out as C does by default, from `start` on. Gives their alignment, or 0
// unless that makes up the whole struct.
static size_t put_members(struct buffer *out, size_t start, const struct value *whole)
{
	struct values members = whole->members;
	size_t alignment = 1, own_start = out->count;

	for (struct value member; values_next(&members, &member);) {
		uint32_t size = member.kind == VALUE_STRING ? 0 : member.type->size;

		if (member.kind == VALUE_STRUCT || member.kind == VALUE_ARRAY) {
			size = put_members(out, start, &member);
		} else if (is_integer_size(size) && member.kind != VALUE_NONE) {
			put_zeros_to(out, start, size);
			put_number(out, &member, size);
		} else {
			size = 0;
		}
		if (!size || out->count - start > UFTRACE_PAYLOAD_BYTES)
			return 0;
		alignment = MAX(alignment, size);
	}
	put_zeros_to(out, start, alignment);
	if (whole->kind == VALUE_ARRAY)
		return members.next == whole->type->size ? alignment : 0;
	return out->count - own_start == whole->type->size ||
			       (!whole->type->members.count && whole->type->size == 1) ?
		       alignment :
		       0;
}

static bool has_plain_bytes(struct uftrace_writer *writer, const struct value *value)
{
	writer->text.count = 0;
	return put_members(&writer->text, 0, value);
}

static char integer_format(const struct value_type *type)
{
	if (type->format == FORMAT_BARE_HEXADECIMAL)
		return 'x';
	if (type->format && type->format <= 'z' && strchr("iuxo", (int)type->format))
		return type->format == FORMAT_OCTAL ? 'x' : (char)type->format;
	return 'd';
}

static struct slot choose_slot(struct uftrace_writer *writer, const struct value *value)
{
	const struct value_type *type = value->type;
	uint32_t id = type - writer->catalog->types.items;

	switch (value->kind) {
	case VALUE_SIGNED:
	case VALUE_UNSIGNED:
	case VALUE_BOOLEAN:
		return (struct slot){ integer_format(type),
				      .size = is_integer_size(type->size) ? type->size : 8 };
	case VALUE_CHARACTER:
		return (struct slot){ 'c', .size = 1 };
	case VALUE_ENUM:
		return (struct slot){ type->members.count ? 'e' : 'd', .size = 8, .type = id };
	case VALUE_FLOAT:
		return (struct slot){ 'f', .size = type->size };
	case VALUE_STRING:
		return (struct slot){ type->format == FORMAT_STD_STRING ? 'S' : 's' };
	case VALUE_POINTER:
		if (!type->members.count)
			return (struct slot){ 'p', .size = 8 };
		break;
	case VALUE_STRUCT:
		if (has_plain_bytes(writer, value))
			return (struct slot){ 't', .size = writer->text.count, .type = id };
		break;
	default:
		break;
	}
	return (struct slot){ 's', .is_text = true };
}

static void choose_layout(struct uftrace_writer *writer, struct layout *layout,
			  struct values values, bool is_result)
{
	const struct value_type *types = writer->catalog->types.items;

	layout->type = values.type - types;
	for (struct value value;
	     layout->slots.count < (is_result ? 1 : MOST_SLOTS) && values_next(&values, &value);) {
		bool varies = types[values.type->members.items[values.next - 1].type].kind ==
			      VALUE_ANY;

		array_push(&layout->slots, varies ? (struct slot){ 's', .is_text = true } :
						    choose_slot(writer, &value));
	}
}

static void put_string(struct uftrace_writer *writer, const struct slot *slot,
		       const struct value *value, struct buffer *out)
{
	struct buffer *text = &writer->text;
	bool is_cut = value->is_cut;

	text->count = 0;
	writer->losses[LOSS_VALUE_TYPES] += slot->is_text && value->kind != VALUE_STRING;
	if (value->kind == VALUE_STRING && value->text)
		buffer_put_bytes(text, value->text, value->length);
	else
		value_format(text, value, 0);
	if (text->count > UFTRACE_STRING_BYTES) {
		writer->losses[LOSS_STRING_ENDS]++;
		text->count = UFTRACE_STRING_BYTES;
		is_cut = true;
	}
	if (is_cut) {
		text->count = MIN(text->count, UFTRACE_STRING_BYTES - 3);
		buffer_put_bytes(text, "...", 3);
	}

	uint16_t length = text->count;

	buffer_put_bytes(out, &length, sizeof(length));
	buffer_put_bytes(out, text->items, length);
}

static bool put_value(struct uftrace_writer *writer, uint32_t stream, const struct slot *slot,
		      const struct value *value, struct buffer *out)
{
	size_t start = out->count;

	if (slot->format == 's' || slot->format == 'S') {
		put_string(writer, slot, value, out);
		return true;
	}
	if (slot->format == 't')
		return value->kind == VALUE_STRUCT && put_members(out, start, value) &&
		       out->count - start == slot->size;
	if (slot->format == 'f' ? value->kind != VALUE_FLOAT : !value_is_integral(value))
		return false;
	if (value->kind == VALUE_POINTER && value->length)
		uftrace_writer_name_address(writer, stream, value->address, value->text);
	put_number(out, value, slot->size);
	return true;
}

bool uftrace_writer_put_values(struct uftrace_writer *writer, uint32_t stream,
			       struct layout *layout, bool is_result, const struct event *note,
			       struct buffer *out)
{
	struct values values = note_values(&writer->catalog->types, note);
	size_t start = out->count;
	bool fits = true;
	struct value value;

	if (!layout->slots.count)
		choose_layout(writer, layout, values, is_result);
	if (!layout->slots.count)
		return false;
	array_for_each(slot, &layout->slots) {
		fits = fits && values_next(&values, &value) &&
		       put_value(writer, stream, slot, &value, out);
		put_zeros_to(out, start, 4);
	}
	fits = fits && out->count - start <= UFTRACE_PAYLOAD_BYTES;
	writer->losses[LOSS_VALUES] += !fits || values_next(&values, &value);
	if (!fits)
		out->count = start;
	put_zeros_to(out, start, 8);
	return fits;
}

static void put_identifier(struct buffer *out, const char *name)
{
	if (!*name || isdigit((unsigned char)*name))
		array_push(out, '_');
	for (const char *at = name; *at && at < name + 200; at++)
		array_push(out, isalnum((unsigned char)*at) ? *at : '_');
}

// Two enums may have one name.
static void put_enum_name(const struct uftrace_writer *writer, uint32_t id, struct buffer *out)
{
	put_identifier(out, writer->catalog->types.items[id].name);
	buffer_printf(out, "_%" PRIu32, id);
}

static void describe_enum(const struct uftrace_writer *writer, uint32_t id, struct buffer *out)
{
	const struct value_type *type = &writer->catalog->types.items[id];

	buffer_printf(out, "E: enum ");
	put_enum_name(writer, id, out);
	array_for_each(member, &type->members) {
		buffer_printf(out, member == type->members.items ? " {" : ",");
		put_identifier(out, member->name);
		buffer_printf(out, "=%" PRId64, member->number);
	}
	buffer_printf(out, "}\n");
}

static void describe_format(const struct uftrace_writer *writer, const struct slot *slot,
			    struct buffer *out)
{
	const char *name = writer->catalog->types.items[slot->type].name;

	buffer_printf(out, "/%c", slot->format);
	if (strchr("diuxf", slot->format))
		buffer_printf(out, "%" PRIu32, 8 * slot->size);
	if (slot->format == 't')
		buffer_printf(out, "%" PRIu32, slot->size);
	if (slot->format == 'e' || (slot->format == 't' && *name))
		array_push(out, ':');
	if (slot->format == 'e')
		put_enum_name(writer, slot->type, out);
	else if (slot->format == 't' && *name)
		put_identifier(out, name);
}

// Items with one number would replace each other.
static unsigned choose_number(const struct value_type *type, size_t index, bool *taken)
{
	int64_t wanted = type->members.items[index].number;
	unsigned number = wanted > 0 && wanted <= MOST_SLOTS ? (size_t)wanted : index + 1;

	while (taken[number])
		number = number % MOST_SLOTS + 1;
	taken[number] = true;
	return number;
}

void uftrace_writer_describe_layout(const struct uftrace_writer *writer,
				    const struct layout *layout, char letter, struct map *described,
				    struct buffer *enums, struct buffer *out)
{
	const struct value_type *type = &writer->catalog->types.items[layout->type];
	bool taken[MOST_SLOTS + 1] = {};
	unsigned floats = 0;

	array_for_each(slot, &layout->slots) {
		size_t index = slot - layout->slots.items;

		buffer_printf(out, index ? "," : "%c: @", letter);
		if (letter == 'A' && slot->format == 'f') {
			buffer_printf(out, "fparg%u/%" PRIu32, ++floats, 8 * slot->size);
			continue;
		}
		if (letter == 'A')
			buffer_printf(out, "arg%u", choose_number(type, index, taken));
		else
			buffer_printf(out, "retval");
		describe_format(writer, slot, out);
		if (slot->format == 'e' && !map_get(described, slot->type)) {
			map_set(described, slot->type, true);
			describe_enum(writer, slot->type, enums);
		}
	}
	if (layout->slots.count)
		array_push(out, '\n');
}
