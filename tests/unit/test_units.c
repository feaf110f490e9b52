#include "base/units.h"

#include <string.h>

#include "unit.h"

#define REFUSED UINT64_MAX

struct example {
	const char *text;
	uint64_t value;
};

static void check(const struct example *example, struct error *err, uint64_t value)
{
	if ((err ? REFUSED : value) != example->value)
		fail_msg("'%s' gave %ju", example->text, err ? REFUSED : value);
	if (err) {
		assert_int_equal(err->kind, ERROR_USAGE);
		assert_non_null(strstr(err->message, example->text));
		assert_true(err->hint_count > 0);
	}
	error_free(err);
}

#define CHECK_ALL(examples, parse, ...)                                                     \
	for (const struct example *each = examples; each < examples + ARRAY_SIZE(examples); \
	     each++) {                                                                      \
		uint64_t value = 0;                                                         \
		struct error *err = parse(each->text, ##__VA_ARGS__, &value);               \
		check(each, err, value);                                                    \
	}

static void numbers_are_whole_and_in_range(void **state)
{
	static const struct example examples[] = {
		{ "2", 2 },	     { "010", 10 },
		{ "5000", 5000 },    { "1", REFUSED },
		{ "5001", REFUSED }, { "", REFUSED },
		{ "-3", REFUSED },   { "2.5", REFUSED },
		{ "2k", REFUSED },   { "18446744073709551618", REFUSED },
	};

	CHECK_ALL(examples, parse_number, 2, 5000);
}

static void sizes_count_in_powers_of_two(void **state)
{
	static const struct example examples[] = {
		{ "128", 128 },
		{ "64k", 65536 },
		{ "1.5M", 1572864 },
		{ "2GB", 2147483648 },
		{ "k", REFUSED },
		{ "3ms", REFUSED },
		{ "9999999999999G", REFUSED },
	};

	CHECK_ALL(examples, parse_size);
}

static void times_keep_every_nanosecond(void **state)
{
	static const struct example examples[] = {
		{ "500ns", 500 },
		{ "5 us", 5000 },
		{ "1.5ms", 1500000 },
		{ ".25SEC", 250000000 },
		{ "2min", 120000000000 },
		{ "3", 3000000000 },
		{ "1798200000.123456789", 1798200000123456789 },
		{ "9223372036.854775807", INT64_MAX },
		{ "9223372036.854775808", REFUSED },
		{ "999999999999999999999999999999999999999999m", REFUSED },
		{ "1.2.3s", REFUSED },
		{ ".", REFUSED },
		{ "-1ms", REFUSED },
		{ "5 parsecs", REFUSED },
	};

	CHECK_ALL(examples, parse_time, NS_PER_SECOND);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_whole_and_in_range),
		cmocka_unit_test(sizes_count_in_powers_of_two),
		cmocka_unit_test(times_keep_every_nanosecond),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
