// Notes come back from a trace with their calls, typed and as text, whatever the filters hold back.
#include "analysis/walk.h"
#include "record/directory.h"
#include "trace/note.h"
#include "trace/value_text.h"
#include "trace/writer.h"
#include "unit.h"

enum { OUTER = 1, INNER, CALLS = 40000, SLOW_EVERY = 7 };

#define MEMBERS(...)                                        \
	.members = { (struct type_member[]){ __VA_ARGS__ }, \
		     ARRAY_SIZE(((struct type_member[]){ __VA_ARGS__ })) }
#define ADD_TYPE(...) value_types_add(&types, &(struct value_type){ __VA_ARGS__ })

static struct value_types types;
static struct buffer note;

static int begin(void **state)
{
	value_types_init(&types);
	*state = xasprintf("%s/test-values-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	return mkdtemp(*state) ? 0 : -1;
}

static int end(void **state)
{
	_cleanup_free_ char *path = *state;

	value_types_deinit(&types);
	buffer_deinit(&note);
	return directory_remove(path) ? -1 : 0;
}

static void begin_one(uint32_t type)
{
	note.count = 0;
	note_begin(&note, NOTE_VALUES, ADD_TYPE(VALUE_STRUCT, MEMBERS({ "a", type })));
}

static void assert_text(const char *ours, const char *classic)
{
	struct event event = note_event(0, note.items, note.count);
	_cleanup_buffer_ struct buffer text = {};

	values_format(&text, note_values(&types, &event), 0);
	assert_string_equal((char *)text.items, ours);
	text.count = 0;
	values_format(&text, note_values(&types, &event), VALUES_CLASSIC);
	assert_string_equal((char *)text.items, classic ?: ours);
}

static void integers_follow_their_format(void **state)
{
	static const struct {
		uint32_t format, size;
		int64_t value;
		const char *ours, *classic;
	} cases[] = {
		{ 'd', 8, 100000, "100000" },
		{ 'd', 8, 100001, "0x186a1" },
		{ 'd', 8, -100001, "0xfffffffffffe795f" },
		{ 'd', 8, 0xffffffff, "-1" },
		{ 'd', 8, 0xffff0000, "0xffff0000" },
		{ 'd', 2, -31072, "-31072" },
		{ 'D', 4, 1000000, "1000000", "0xf4240" },
		{ 'i', 8, INT64_MIN, "-9223372036854775808" },
		{ 'x', 1, -56, "0xc8" },
		{ 'x', 8, 0, "0" },
		{ 'o', 4, 0644, "0644" },
		{ '+', 8, 0, "+0" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		begin_one(ADD_TYPE(VALUE_SIGNED, cases[i].format, cases[i].size));
		note_put_signed(&note, cases[i].value);
		assert_text(cases[i].ours, cases[i].classic);
	}
}

static void strings_stay_text(void **state)
{
	static const char bytes[] = "a\"\\\n\0\033\xff\xc3\xa9\xc3";
	uint32_t string = ADD_TYPE(VALUE_STRING, 's');

	begin_one(string);
	note_put_string(&note, bytes, sizeof(bytes) - 1, false);
	assert_text("\"a\\\"\\\\\\n\\0\\x1b\\xff\xc3\xa9\\xc3\"",
		    "\"a\"\\\\n\\0\\x1b\\xff\xc3\xa9\\xc3\"");
	begin_one(string);
	note_put_string(&note, "abcdef", 6, true);
	assert_text("\"abcdef\"...", "\"abc...\"");
	begin_one(string);
	note_put_missing_string(&note, 0);
	assert_text("NULL", "\"NULL\"");
	begin_one(string);
	note_put_missing_string(&note, 16);
	assert_text("<0x10>", "\"<0x10>\"");
}

static void values_nest_and_say_their_own_type(void **state)
{
	uint32_t flags = ADD_TYPE(VALUE_ENUM, '|', 4, MEMBERS({ "A", 0, 1 }, { "B", 0, 2 }));
	uint32_t any = ADD_TYPE(VALUE_ANY), none = ADD_TYPE(VALUE_NONE, .name = "None");
	uint32_t extended = ADD_TYPE(VALUE_FLOAT, 'f', 10);
	uint32_t list = ADD_TYPE(VALUE_ARRAY, 0, 3, MEMBERS({ "", any }));
	uint32_t pair =
		ADD_TYPE(VALUE_STRUCT, 't', 0, "pair", MEMBERS({ "x", flags }, { "y", list }));

	begin_one(ADD_TYPE(VALUE_POINTER, 'p', 8, MEMBERS({ "", pair })));
	note_put_pointer(&note, 0x1000, "");

	size_t target = note_begin_group(&note), members = note_begin_group(&note);

	note_put_signed(&note, 11);

	size_t elements = note_begin_group(&note);

	note_put_number(&note, none);
	note_put_number(&note, 0);
	note_put_number(&note, extended);
	buffer_put_bytes(&note, "\0\0\0\0\0\0\0\xa0\0\xc0", 10);
	note_end_group(&note, elements);
	note_end_group(&note, members);
	note_end_group(&note, target);
	assert_text("&pair{x = B|A+0x8, y = {None, -2.500000, ...}}", NULL);
}

static void append_note(struct trace_writer *writer, struct stream_writer *stream,
			enum note_role role, uint32_t type, uint64_t number, struct event event)
{
	static char filler[3000];

	note.count = 0;
	note_begin(&note, role, type);
	note_put_number(&note, number);
	note_put_string(&note, filler, number % 16 ? 0 : number % sizeof(filler), false);

	struct event events[] = { note_event(event.time, note.items, note.count), event };

	trace_writer_append(writer, stream, events, role == NOTE_POINT ? 1 : 2);
}

// outer(i) has a point and calls inner(i), and both return i. Every seventh inner() is slow.
static void write_calls(const char *path)
{
	struct trace_writer *writer;
	struct stream_writer stream = {};
	uint64_t time = 1000;

	assert_null(trace_writer_create(path, false, &writer));
	trace_writer_add_function(writer, &(struct function){ "outer" });
	trace_writer_add_function(writer, &(struct function){ "inner" });
	trace_writer_add_stream(writer, &(struct stream){ 1, 1 });

	uint32_t natural = trace_writer_add_type(writer, &(struct value_type){ VALUE_UNSIGNED });
	uint32_t string = trace_writer_add_type(writer, &(struct value_type){ VALUE_STRING });
	struct value_type both = { VALUE_STRUCT, MEMBERS({ "n", natural }, { "s", string }) };
	uint32_t type = trace_writer_add_type(writer, &both);

	assert_int_equal(trace_writer_add_type(writer, &both), type);
	for (uint64_t i = 0; i < CALLS; i++) {
		append_note(writer, &stream, NOTE_VALUES, type, i,
			    (struct event){ ++time, 0, OUTER, EVENT_ENTRY });
		append_note(writer, &stream, NOTE_POINT, type, i, (struct event){ ++time });
		append_note(writer, &stream, NOTE_VALUES, type, i,
			    (struct event){ ++time, 0, INNER, EVENT_ENTRY });
		time += i % SLOW_EVERY ? 0 : 100;
		for (int exits = 0; exits < 2; exits++)
			append_note(writer, &stream, NOTE_VALUES, type, i,
				    (struct event){ ++time });
	}
	trace_writer_end_stream(writer, &stream);
	assert_null(trace_writer_finish(writer));
	trace_writer_free(writer);
}

static void check_calls(const char *path, uint64_t threshold, uint32_t depth)
{
	static const uint32_t kinds[] = { EVENT_ENTRY, EVENT_POINT, EVENT_ENTRY, EVENT_EXIT,
					  EVENT_EXIT };
	struct selection_options options = { .filters = { .threshold = threshold,
							  .depth = depth } };
	_cleanup_selection_ struct selection selection = {};
	struct value value;
	struct step step;

	assert_null(selection_init(&selection, path, &options));

	_cleanup_walk_ struct walk *walk = walk_create_with_notes(&selection);

	for (uint64_t i = 0; i < CALLS; i += threshold ? SLOW_EVERY : 1) {
		for (size_t at = 0; at < ARRAY_SIZE(kinds); at += at == 1 && depth == 1 ? 3 : 1) {
			assert_true(walk_next(walk, &step) && step.event->kind == kinds[at]);

			struct values values = step_values(&selection, &step);

			assert_true(values_next(&values, &value) && value.natural == i);
			assert_true(values_next(&values, &value) && value.kind == VALUE_STRING);
			assert_int_equal(value.length, i % 16 ? 0 : i % 3000);
			assert_false(values_next(&values, &value));
		}
	}
	assert_false(walk_next(walk, &step));
}

static void notes_go_with_their_calls(void **state)
{
	write_calls(*state);
	check_calls(*state, 0, 0);
	check_calls(*state, 0, 1);
	check_calls(*state, 50, 0);
	check_calls(*state, 50, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(integers_follow_their_format, begin, end),
		cmocka_unit_test_setup_teardown(strings_stay_text, begin, end),
		cmocka_unit_test_setup_teardown(values_nest_and_say_their_own_type, begin, end),
		cmocka_unit_test_setup_teardown(notes_go_with_their_calls, begin, end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
