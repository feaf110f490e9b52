#include "analysis/histogram.h"
#include "unit.h"

static void assert_near(uint64_t found, uint64_t exact)
{
	assert_in_range(MAX(found, exact) - MIN(found, exact), 0, exact / 64);
}

static void an_empty_histogram_gives_zero(void **state)
{
	assert_int_equal(histogram_percentile(&(struct histogram){}, 500), 0);
}

static void one_value_comes_back_within_a_64th(void **state)
{
	for (unsigned power = 0; power <= 64; power++) {
		for (int offset = -1; offset <= 1; offset++) {
			uint64_t value = (power < 64 ? 1ULL << power : 0) + offset;
			struct histogram histogram = {};

			histogram_add(&histogram, value);
			assert_near(histogram_percentile(&histogram, 500), value);
			histogram_deinit(&histogram);
		}
	}
}

static int compare_numbers(const void *a, const void *b)
{
	return compare_values(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void merged_parts_give_the_percentiles_of_the_whole(void **state)
{
	struct histogram parts[4] = {}, whole = {};
	uint64_t values[3000], seed = 1;

	// The parts cover different ranges, in no order, and the last stays empty.
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		static const unsigned shifts[] = { 30, 50, 5 };

		values[i] = next_random(&seed) >> (shifts[i % 3] + i % 11);
		histogram_add(&parts[i % 3], values[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		histogram_merge(&whole, &parts[i]);
		histogram_deinit(&parts[i]);
	}
	qsort(values, ARRAY_SIZE(values), sizeof(*values), compare_numbers);
	for (unsigned per_mille = 1; per_mille <= 1000; per_mille++)
		assert_near(histogram_percentile(&whole, per_mille), values[3 * per_mille - 1]);
	histogram_deinit(&whole);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_empty_histogram_gives_zero),
		cmocka_unit_test(one_value_comes_back_within_a_64th),
		cmocka_unit_test(merged_parts_give_the_percentiles_of_the_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
