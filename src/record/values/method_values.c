#include "record/values/method_values.h"

#include "base/text.h"

static uint32_t add_note_type(struct trace_writer *writer, uint32_t kept, char *const *names,
			      bool has_numbers)
{
	struct value_type note = { VALUE_STRUCT };
	uint32_t any = kept ? trace_writer_add_type(writer, &(struct value_type){ VALUE_ANY }) : 0;

	for (; kept; kept &= kept - 1) {
		int index = __builtin_ctz(kept);

		array_push(&note.members,
			   (struct type_member){ names[index], any, has_numbers ? index + 1 : 0 });
	}

	uint32_t id = any ? trace_writer_add_type(writer, &note) : 0;

	array_free(&note.members);
	return id;
}

static char integer_format(const struct value_spec *spec)
{
	return spec->format && strchr("xou", spec->format) ? spec->format : 0;
}

struct error *method_extraction_compile(struct method_extraction *entry,
					struct method_extraction *exit,
					const struct method_signature *signature,
					struct trace_writer *writer)
{
	_cleanup_strings_ struct strings names = {};
	struct error *err = NULL;

	text_split(signature->parameters, ",", &names);

	bool varies = names.count && text_equal(*array_last(&names), "...");
	size_t count = MIN(names.count - varies, MOST_PARAMETERS);
	uint32_t all = (1U << count) - 1;

	*entry = (struct method_extraction){ .kept = signature->wants_all ? all : 0 };
	*exit = (struct method_extraction){ .kept = signature->wants_all };
	array_for_each(spec, signature->specs) {
		if (spec_is_result(spec)) {
			exit->kept = 1;
			exit->formats[0] = integer_format(spec);
		} else if (spec->subject == SPEC_KNOWN_ARGUMENTS) {
			entry->kept = all;
		} else if (spec->number - 1 < count) {
			entry->kept |= 1U << (spec->number - 1);
			entry->formats[spec->number - 1] = integer_format(spec);
		} else if (spec->is_exact && !varies && !err) {
			err = error_new("it has no argument %u that can be recorded", spec->number);
		}
	}
	entry->sent = entry->kept |
		      (signature->tested - 1 < count ? 1U << (signature->tested - 1) : 0);
	exit->sent = exit->kept;
	entry->type = add_note_type(writer, entry->kept, names.items, true);
	exit->type = add_note_type(writer, exit->kept, (char *[]){ "retval" }, false);
	return err;
}

struct sent_value {
	enum simple_kind kind;
	const uint64_t *words;
	size_t length; // in bytes
};

static struct sent_value take_value(struct raw_words *words)
{
	uint64_t header = words->count ? *words->at : 0, length = header >> 8;
	size_t count = 1 + (length + sizeof(uint64_t) - 1) / sizeof(uint64_t);
	struct sent_value value = { (uint8_t)header, words->at + 1, length };

	if (count > words->count || (value.kind < SIMPLE_STRING && value.kind && count != 2)) {
		words->count = 0;
		return (struct sent_value){};
	}
	words->at += count;
	words->count -= count;
	return value;
}

static void put_type(struct buffer *note, struct method_types *types, uint32_t *known,
		     struct value_type type)
{
	*known = *known ?: trace_writer_add_type(types->writer, &type);
	note_put_number(note, *known);
}

static void put_integer(struct buffer *note, struct method_types *types, uint64_t bits, char format)
{
	if (format) {
		put_type(note, types, &(uint32_t){ 0 },
			 (struct value_type){ VALUE_UNSIGNED, format, sizeof(bits) });
		note_put_number(note, bits);
		return;
	}
	put_type(note, types, &types->integer,
		 (struct value_type){ VALUE_SIGNED, FORMAT_SIGNED, sizeof(bits) });
	note_put_signed(note, (int64_t)bits);
}

static void put_name(struct buffer *note, struct method_types *types, struct sent_value value)
{
	_cleanup_free_ char *name = xasprintf(value.kind == SIMPLE_TYPE ? "<%.*s>" : "%.*s",
					      (int)value.length, (const char *)value.words);

	put_type(note, types, &(uint32_t){ 0 }, (struct value_type){ VALUE_NONE, .name = name });
	note_put_number(note, 0);
}

static void put_value(struct buffer *note, struct method_types *types, struct sent_value value,
		      char format)
{
	switch (value.kind) {
	case SIMPLE_INTEGER:
		put_integer(note, types, *value.words, format);
		break;
	case SIMPLE_FLOAT:
		put_type(note, types, &types->real,
			 (struct value_type){ VALUE_FLOAT, FORMAT_FLOAT, sizeof(double) });
		buffer_put_bytes(note, value.words, sizeof(double));
		break;
	case SIMPLE_STRING:
	case SIMPLE_CUT_STRING:
		put_type(note, types, &types->string,
			 (struct value_type){ VALUE_STRING, FORMAT_STRING });
		note_put_string(note, value.words, value.length, value.kind == SIMPLE_CUT_STRING);
		break;
	case SIMPLE_WORD:
	case SIMPLE_TYPE:
		put_name(note, types, value);
		break;
	default:
		note_put_number(note, 0); // the unknown type, and its value
		note_put_number(note, 0);
	}
}

const uint64_t *method_extraction_run(const struct method_extraction *extraction,
				      struct raw_words words, unsigned tested,
				      struct method_types *types, struct buffer *note)
{
	const uint64_t *found = NULL;

	if (!words.count)
		return NULL;
	if (extraction->type)
		note_begin(note, NOTE_VALUES, extraction->type);
	for (uint32_t left = extraction->sent; left; left &= left - 1) {
		unsigned index = __builtin_ctz(left);
		struct sent_value value = take_value(&words);

		if (index + 1 == tested && value.kind == SIMPLE_INTEGER)
			found = value.words;
		if (extraction->type && (extraction->kept >> index & 1))
			put_value(note, types, value, extraction->formats[index]);
	}
	return found;
}
