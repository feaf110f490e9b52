// The tree of invented calls is the one that was kept while inventing them.
#include "analysis/call_tree.h"
#include "record/directory.h"
#include "trace/writer.h"
#include "unit.h"

enum { STREAMS = 3, NAMES = 3, DEEPEST = 6, TURNS = 60, MODEL_SIZE = 1 << 2 * (DEEPEST + 1) };

// A path is a number in base 4, with a digit for each function.
struct model {
	char *path;
	struct call_numbers numbers[MODEL_SIZE];
	uint64_t first_start[MODEL_SIZE];
	uint64_t time, seed;
};

static void note(struct call_times *times, uint64_t time, bool is_first)
{
	times->sum += time;
	times->least = is_first ? time : MIN(times->least, time);
	times->most = MAX(times->most, time);
}

static uint64_t invent_call(struct model *model, struct events *events, size_t outer, int depth)
{
	uint32_t id = 1 + next_random(&model->seed) % (2UL * NAMES); // two ids share each name
	size_t path = outer * 4 + 1 + (id - 1) % NAMES;
	uint64_t start = model->time += 1 + next_random(&model->seed) % 300, children = 0;
	struct call_numbers *numbers = &model->numbers[path];

	model->first_start[path] = model->first_start[path] ?: start;
	array_push(events, (struct event){ .time = start, .function = id, .kind = EVENT_ENTRY });
	while (depth < DEEPEST && next_random(&model->seed) % 3)
		children += invent_call(model, events, path, depth + 1);
	model->time += next_random(&model->seed) % 50000;
	array_push(events, (struct event){ .time = model->time, .kind = EVENT_EXIT });
	note(&numbers->total, model->time - start, !numbers->calls);
	note(&numbers->self, model->time - start - children, !numbers->calls);
	numbers->calls++;
	return model->time - start;
}

static int write_trace(void **state)
{
	struct model *model = *state = xcalloc(1, sizeof(*model));
	struct stream_writer streams[STREAMS] = {};
	struct trace_writer *writer;

	model->path = xasprintf("%s/test-tree-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!mkdtemp(model->path) || trace_writer_create(model->path, false, &writer))
		return -1;

	uint32_t module = trace_writer_add_module(writer, "/sample", "", 0);

	for (int i = 0; i < 2 * NAMES; i++)
		trace_writer_add_function(
			writer, &(struct function){ .name = (char[]){ 'a' + i % NAMES, 0 },
						    .module = module });
	for (int32_t i = 0; i < STREAMS; i++)
		streams[i].stream = trace_writer_add_stream(
			writer, &(struct stream){ .pid = 9 + i, .tid = 9 + i, .image = 1 + i });
	for (int turn = 0; turn < TURNS; turn++) {
		struct events events = {};

		while (events.count < 1000)
			invent_call(model, &events, 0, 0);
		// Each part is a chunk, which begins with calls open.
		for (size_t at = 0; at < events.count; at += 333)
			trace_writer_append(writer, &streams[turn % STREAMS], events.items + at,
					    MIN(333, events.count - at));
		array_free(&events);
	}
	for (size_t i = 0; i < STREAMS; i++)
		trace_writer_end_stream(writer, &streams[i]);

	struct error *err = trace_writer_finish(writer);

	trace_writer_free(writer);
	return err ? -1 : 0;
}

static int remove_trace(void **state)
{
	_cleanup_free_ struct model *model = *state;
	_cleanup_free_ char *path = model->path;

	return directory_remove(path) ? -1 : 0;
}

static size_t path_of(const struct call_tree *tree, const struct call_node *node)
{
	size_t path = 0;

	for (size_t scale = 1; node->depth; node = &tree->items[node->parent], scale *= 4)
		path += scale * node->function;
	return path;
}

static void check_tree(const struct model *model, const struct selection_options *options)
{
	_cleanup_selection_ struct selection selection;
	_cleanup_call_tree_ struct call_tree tree = {};
	size_t paths = 0;

	assert_null(selection_init(&selection, model->path, options));
	call_tree_init(&tree, &selection, (struct tree_options){});
	for (size_t path = 0; path < MODEL_SIZE; path++)
		paths += model->numbers[path].calls > 0;
	assert_true(paths > 1000);
	assert_int_equal(tree.count, paths + 1);
	assert_int_equal(tree.items[0].size, tree.count);
	array_for_each(node, &tree) {
		uint64_t children = 0, last_start = 0;

		call_node_for_each_child(child, node) {
			assert_ptr_equal(&tree.items[child->parent], node);
			assert_int_equal(child->depth, node->depth + 1);
			assert_memory_equal(&child->numbers, &model->numbers[path_of(&tree, child)],
					    sizeof(child->numbers));
			assert_true(model->first_start[path_of(&tree, child)] > last_start);
			last_start = model->first_start[path_of(&tree, child)];
			children += child->numbers.total.sum;
		}
		assert_int_equal(node->numbers.total.sum, node->numbers.self.sum + children);
	}
}

static void sweeping_gives_the_model(void **state)
{
	check_tree(*state, &(struct selection_options){});
}

static void walking_gives_the_model(void **state)
{
	check_tree(*state, &(struct selection_options){ .filters.depth = 100 });
}

static void the_shapes_lose_nothing(void **state)
{
	const struct model *model = *state;
	_cleanup_selection_ struct selection selection;
	_cleanup_call_tree_ struct call_tree tree = {}, programs = {}, focus = {}, callers = {};
	uint64_t total = 0, calls = 0, self = 0, roots = 0;

	assert_null(selection_init(&selection, model->path, &(struct selection_options){}));
	call_tree_init(&tree, &selection, (struct tree_options){});
	call_tree_init(&programs, &selection, (struct tree_options){ TREE_BY_PROGRAM });
	call_tree_for_each_root(root, &programs) {
		assert_int_equal(root->stream, roots++);
		total += root->numbers.total.sum;
	}
	assert_int_equal(roots, STREAMS);
	assert_int_equal(total, tree.items[0].numbers.total.sum);

	for (size_t path = 2; path < MODEL_SIZE; path += 4) {
		calls += model->numbers[path].calls;
		self += model->numbers[path].self.sum;
	}
	call_tree_focus(&focus, tree.items, 2);
	assert_true(call_tree_invert(&callers, tree.items, 2, DEEPEST));
	assert_int_equal(callers.items[1].numbers.calls, calls);
	assert_int_equal(callers.items[1].numbers.self.sum, self);
	assert_int_equal(callers.items[1].numbers.total.sum, focus.items[1].numbers.total.sum);
	array_for_each(node, &focus)
		calls -= node->depth && node->function == 2 ? node->numbers.calls : 0;
	assert_int_equal(calls, 0);
	call_tree_deinit(&callers);
	assert_false(call_tree_invert(&callers, tree.items, EVERY_FUNCTION, 1));
	assert_int_equal(callers.count, 1 + NAMES + NAMES * NAMES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sweeping_gives_the_model),
		cmocka_unit_test(walking_gives_the_model),
		cmocka_unit_test(the_shapes_lose_nothing),
	};

	return cmocka_run_group_tests(tests, write_trace, remove_trace);
}
