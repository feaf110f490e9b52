// Arguments, results and the fields of points as JSON.
#include <inttypes.h>
#include <math.h>

#include "base/quote.h"
#include "base/text.h"
#include "trace/value_text.h"
#include "view/dump/formats.h"

char *value_key(const struct value *value, size_t position)
{
	if (*value->name)
		return text_printable(value->name);
	return value->number ? xasprintf("arg%" PRId64, value->number) : xasprintf("%zu", position);
}

// JSON has its own escapes for control characters, so a string arrives as the program had it.
// Only bytes that are not UTF-8 become \xNN.
static void print_string(const char *text, size_t size, struct output *out)
{
	output_string(out, "\"");
	for (size_t i = 0, length; i < size; i += MAX(length, 1)) {
		uint8_t byte = text[i];

		length = text_character_length(text + i, size - i);
		if (byte == '"' || byte == '\\')
			output_printf(out, "\\%c", byte);
		else if (length && byte != '<')
			output_bytes(out, text + i, length);
		else
			output_printf(out, byte < 0x80 ? "\\u%04x" : "\\\\x%02x", byte);
	}
	output_string(out, "\"");
}

static void print_members(struct dump *dump, struct values members, bool has_keys);

static void print_value(struct dump *dump, const struct value *value)
{
	struct output *out = dump->out;

	if (value->kind == VALUE_SIGNED) {
		output_printf(out, "%" PRId64, value->integer);
	} else if (value->kind == VALUE_UNSIGNED) {
		output_printf(out, "%" PRIu64, value->natural);
	} else if (value->kind == VALUE_BOOLEAN) {
		output_string(out, value->natural ? "true" : "false");
	} else if (value->kind == VALUE_FLOAT && isfinite((double)value->real)) {
		output_printf(out, "%.*g", value->type->size == sizeof(float) ? 9 : 17,
			      (double)value->real);
	} else if (value->kind == VALUE_STRING && value->text) {
		print_string(value->text, value->length, out);
	} else if (value->kind == VALUE_STRING && !value->address) {
		output_string(out, "null");
	} else if (value->kind == VALUE_STRUCT || value->kind == VALUE_ARRAY) {
		print_members(dump, value->members, value->kind == VALUE_STRUCT);
	} else {
		dump->text.count = 0;
		value_format(&dump->text, value, 0);
		dump_quoted(dump, (char *)dump->text.items, quote_json);
	}
}

static void print_members(struct dump *dump, struct values members, bool has_keys)
{
	output_string(dump->out, has_keys ? "{" : "[");
	for (struct value value; values_next(&members, &value);) {
		output_string(dump->out, members.next > 1 ? "," : "");
		if (has_keys) {
			_cleanup_free_ char *key = value_key(&value, members.next);

			dump_quoted(dump, key, quote_json);
			output_string(dump->out, ":");
		}
		print_value(dump, &value);
	}
	output_string(dump->out, has_keys ? "}" : "]");
}

void dump_values_json(struct dump *dump, const struct event *note, bool is_result)
{
	struct values values = note_values(&dump->catalog->types, note);
	struct value result;

	if (!is_result)
		print_members(dump, values, true);
	else if (values_next(&values, &result))
		print_value(dump, &result);
	else
		output_string(dump->out, "null");
}
