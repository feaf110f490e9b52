#include "base/array.h"
#include "unit.h"

struct row {
	uint64_t key;
};

// Few keys, so that many rows share one and some keys have none.
static void searches_agree_with_a_scan(void **state)
{
	ARRAY(struct row) rows = {};
	uint64_t seed = 1, last = 1;

	while (rows.count < 40) {
		for (uint64_t key = 0; key <= last + 1; key++) {
			struct row *below = NULL;
			size_t count = 0;

			array_for_each(row, &rows) {
				count += row->key <= key;
				below = row->key <= key ? row : below;
			}
			assert_int_equal(array_count_up_to(&rows, key, key), count);
			assert_ptr_equal(array_last_up_to(&rows, key, key), below);
			assert_ptr_equal(array_find(&rows, key, key),
					 below && below->key == key ? below : NULL);
		}
		last += next_random(&seed) % 3;
		array_push(&rows, (struct row){ last });
	}
	array_free(&rows);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(searches_agree_with_a_scan),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
