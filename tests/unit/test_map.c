#include "base/array.h"
#include "base/map.h"
#include "unit.h"

static void an_empty_map_has_nothing(void **state)
{
	struct map map = {};

	assert_int_equal(map_get(&map, 0), 0);
	assert_int_equal(map_get_text(&map, ""), 0);
	assert_int_equal(map_remove(&map, 7), 0);
	map_for_each(entry, &map)
		fail();
}

// Few keys in a small table make long runs that wrap around, which removal must keep whole.
static void check_against_array(size_t key_count, uint64_t stride)
{
	_cleanup_free_ uintptr_t *model = xcalloc(key_count, sizeof(*model));
	_cleanup_map_ struct map map = {};
	uint64_t seed = key_count;
	size_t count = 0, listed = 0;

	for (uintptr_t step = 1; step <= 50000; step++) {
		size_t key = next_random(&seed) % key_count;

		assert_int_equal(map_get(&map, key * stride), model[key]);
		count -= !!model[key];
		if (next_random(&seed) % 3) {
			map_set(&map, key * stride, step);
			model[key] = step;
			count++;
		} else {
			assert_int_equal(map_remove(&map, key * stride), model[key]);
			model[key] = 0;
		}
		assert_int_equal(map.count, count);
	}
	map_for_each(entry, &map) {
		assert_int_equal(entry->value, model[entry->key / stride]);
		listed++;
	}
	assert_int_equal(listed, count);
}

static void numbers_behave_as_in_an_array(void **state)
{
	for (size_t keys = 7; keys < 5000; keys *= 3) {
		check_against_array(keys, 1);
		check_against_array(keys, 1ULL << 32);
		check_against_array(keys, 0x12345677);
	}
}

static void texts_are_compared_by_their_contents(void **state)
{
	_cleanup_strings_ struct strings keys = {};
	_cleanup_map_ struct map map = {};

	for (size_t i = 0; i < 2000; i++) {
		array_push(&keys, xasprintf("name%zu", i % 1000));
		map_set_text(&map, keys.items[i], i + 1);
	}
	assert_int_equal(map.count, 1000);
	for (size_t i = 0; i < 1000; i++)
		assert_int_equal(map_get_text(&map, keys.items[i]), i + 1001);
	assert_int_equal(map_get_text(&map, "name"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_empty_map_has_nothing),
		cmocka_unit_test(numbers_behave_as_in_an_array),
		cmocka_unit_test(texts_are_compared_by_their_contents),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
