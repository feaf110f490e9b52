// What the writer is given, the reader gives back.
#include "record/directory.h"
#include "trace/cursor.h"
#include "trace/writer.h"
#include "unit.h"

enum { STREAMS = 3, FUNCTIONS = 70000, EVENTS = 150000 };

static int make_directory(void **state)
{
	*state = xasprintf("%s/test-trace-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	return mkdtemp(*state) ? 0 : -1;
}

static int remove_directory(void **state)
{
	_cleanup_free_ char *path = *state;

	return directory_remove(path) ? -1 : 0;
}

// Every kind of event, with ids and steps of every width. The stack rises to some thousands of
// calls and falls again, so that chunks refer to earlier ones.
static struct events invent_events(uint64_t seed)
{
	struct events events = {};
	uint64_t time = 1ULL << 40;

	for (size_t depth = 0; events.count < EVENTS || depth;) {
		uint64_t dice = next_random(&seed);
		bool is_rare = dice % 16 == 0, rising = events.count / (EVENTS / 4) % 2 == 0;
		bool opens = events.count < EVENTS &&
			     (!depth || dice / 16 % 100 < (rising ? 56 : 46));
		struct event event = { .kind = opens ? EVENT_ENTRY : EVENT_EXIT };

		time += next_random(&seed) >> (is_rare ? 28 : 58);
		event.time = time;
		if (is_rare)
			event.kind += next_random(&seed) % (opens ? 6 : 4);
		if (event_opens(event.kind) && event.kind != EVENT_ATTACH)
			event.function = 1 + next_random(&seed) % FUNCTIONS;
		if (event.kind == EVENT_RESUME || event.kind >= EVENT_ATTACH)
			event.value = next_random(&seed) >> 32;
		depth = depth + event_opens(event.kind) - event_closes(event.kind);
		array_push(&events, event);
	}
	return events;
}

static void write_catalog(struct trace_writer *writer)
{
	uint32_t module = trace_writer_add_module(writer, "/lib/sample.so", "c0ffee", 0);

	for (uint32_t id = 1; id <= FUNCTIONS; id++) {
		_cleanup_free_ char *name = xasprintf("f%u", id);
		struct function function = { name, id * 16ULL, id % 99, module, id % 4 };

		assert_int_equal(trace_writer_add_function(writer, &function), id);
	}
	for (int32_t i = 0; i < STREAMS; i++)
		trace_writer_add_stream(writer,
					&(struct stream){ 9, 10 + i, 8, 2, 1, 77, "early" });
	trace_writer_rename_stream(writer, 1, "a name that is too long");
	trace_writer_add_mapping(writer, 2, module, 1ULL << 46);
	trace_writer_set(writer, "key", "%d", 1);
	trace_writer_set(writer, "key", "%d", 2);
}

static void check_catalog(const struct catalog *catalog)
{
	assert_string_equal(catalog->modules.items[1].build_id, "c0ffee");
	assert_int_equal(catalog->functions.count, FUNCTIONS + 1);
	for (uint32_t id = 1; id <= FUNCTIONS; id++) {
		const struct function *function = &catalog->functions.items[id];

		assert_int_equal(strtoul(function->name + 1, NULL, 10), id);
		assert_true(function->size == id % 99 && function->kind == id % 4);
		assert_string_equal(catalog_module_of(catalog, id), "/lib/sample.so");
		assert_int_equal(catalog_address(catalog, 0, id), (1ULL << 46) + id * 16ULL);
	}
	assert_int_equal(catalog->streams.count, STREAMS);
	assert_memory_equal(&catalog->streams.items[2], ((int32_t[]){ 9, 12, 8, 2, 1 }), 20);
	assert_int_equal(catalog->streams.items[2].start, 77);
	assert_string_equal(catalog->streams.items[1].name, "a name that is ");
	assert_int_equal(catalog_number(catalog, "key"), 2);
}

// The streams take turns, mostly short ones, and each turn ends a chunk.
static void write_events(struct trace_writer *writer, const struct events *events)
{
	struct stream_writer streams[STREAMS] = {};
	size_t written[STREAMS] = {};
	uint64_t seed = 9;

	for (bool more = true; more;) {
		more = false;
		for (uint32_t i = 0; i < STREAMS; i++) {
			size_t count = next_random(&seed) % (i == 0 ? 90000 : 600);

			count = MIN(count, events[i].count - written[i]);
			streams[i].stream = i;
			trace_writer_append(writer, &streams[i], events[i].items + written[i],
					    count);
			written[i] += count;
			more |= written[i] < events[i].count;
		}
	}
	for (size_t i = 0; i < STREAMS; i++)
		trace_writer_end_stream(writer, &streams[i]);
}

static void assert_same_event(const struct event *found, const struct event *expected)
{
	assert_int_equal(found->time, expected->time);
	assert_int_equal(found->kind, expected->kind);
	if (event_opens(found->kind))
		assert_int_equal(found->function, expected->function);
	if (found->kind > EVENT_ENTRY)
		assert_int_equal(found->value, expected->value);
}

static void check_in_order(struct trace *trace, uint32_t stream, const struct events *events)
{
	struct stream_cursor cursor;
	struct event batch[100];
	size_t seen = 0;

	stream_cursor_init(&cursor, trace, stream, 0);
	for (size_t count; (count = stream_cursor_read(&cursor, batch, ARRAY_SIZE(batch)));) {
		assert_in_range(seen + count, 0, events->count);
		for (size_t i = 0; i < count; i++)
			assert_same_event(&batch[i], &events->items[seen++]);
	}
	assert_int_equal(seen, events->count);
	stream_cursor_deinit(&cursor);
}

static void assert_same_calls(const struct call_stack *found, const struct call_stack *expected)
{
	assert_int_equal(found->count, expected->count);
	for (size_t i = 0; i < found->count; i++) {
		const struct call *a = &found->items[i], *b = &expected->items[i];

		assert_true(a->start == b->start && a->children == b->children &&
			    a->function == b->function && a->kind == b->kind &&
			    (a->kind != EVENT_ATTACH || a->fiber == b->fiber));
	}
}

// Each chunk, loaded alone, knows the calls that all the events before it have left open.
static void check_open_calls(struct trace *trace, uint32_t stream)
{
	_cleanup_chunk_ struct chunk chunk = {};
	struct call_stack followed = {}, stored = {};
	struct index_entry entry;
	struct event event;
	size_t referring = 0;

	array_reserve(&followed, EVENTS);
	for (uint64_t at = 0; trace_read_index(trace, at, &entry, 1); at++) {
		if (entry.stream != stream)
			continue;
		assert_true(chunk_load_entry(&chunk, trace, &entry));
		referring += chunk.shared_calls > 0;
		chunk_open_calls(&chunk, &stored);
		assert_same_calls(&stored, &followed);
		while (chunk_decode(&chunk, &event, 1)) {
			if (event_opens(event.kind))
				call_stack_open(&followed, &event);
			else if (event_closes(event.kind))
				call_stack_close(&followed, event.time);
		}
	}
	assert_true(stream == 0 || referring > MAX_REFERENCES);
	array_free(&followed);
	array_free(&stored);
}

static void round_trip(const char *path, bool compress)
{
	_cleanup_trace_ struct trace *trace = NULL;
	struct trace_writer *writer;
	struct events events[STREAMS];

	for (size_t i = 0; i < STREAMS; i++)
		events[i] = invent_events(i);
	assert_null(trace_writer_create(path, compress, &writer));
	write_catalog(writer);
	write_events(writer, events);
	assert_null(trace_writer_finish(writer));
	trace_writer_free(writer);

	assert_null(trace_open(path, &trace));
	check_catalog(&trace->catalog);
	assert_int_equal(catalog_number(&trace->catalog, "events_size"), trace->events_size);
	assert_int_equal(trace->indexed_chunks, trace->chunk_count);
	for (uint32_t i = 0; i < STREAMS; i++) {
		check_in_order(trace, i, &events[i]);
		check_open_calls(trace, i);
		array_free(&events[i]);
	}
	assert_false(trace->damaged_chunks || trace->damaged_event_bytes ||
		     trace->damaged_meta_bytes);
}

static void a_plain_trace_comes_back(void **state)
{
	round_trip(*state, false);
}

static void a_compressed_trace_comes_back(void **state)
{
	round_trip(*state, true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_plain_trace_comes_back, make_directory,
						remove_directory),
		cmocka_unit_test_setup_teardown(a_compressed_trace_comes_back, make_directory,
						remove_directory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
