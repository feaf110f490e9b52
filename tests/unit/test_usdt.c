#include <sys/user.h>

#include "symbols/usdt.h"
#include "unit.h"

#define AT(name) offsetof(struct user_regs_struct, name)

static void test_operands(void **state)
{
	static const struct {
		const char *text;
		unsigned number;
		struct usdt_argument expected;
	} cases[] = {
		{ "8@%rax", 0, { 0, AT(rax), NO_REGISTER, 0, 8 } },
		{ "8@%rax -4@%r13d 1@%sil", 1, { 0, AT(r13), NO_REGISTER, 0, 4, true } },
		{ "8@%rax -4@%r13d 1@%sil", 2, { 0, AT(rsi), NO_REGISTER, 0, 1 } },
		{ "-4@$-7", 0, { -7, NO_REGISTER, NO_REGISTER, 0, 4, true } },
		{ "8@(%rsp)", 0, { 0, AT(rsp), NO_REGISTER, 0, 8, false, true } },
		{ "8@-320(%rbp) 8@%rax", 0, { -320, AT(rbp), NO_REGISTER, 0, 8, false, true } },
		{ "8@64(%rsp,%rbp,8)", 0, { 64, AT(rsp), AT(rbp), 8, 8, false, true } },
		{ "2@(%r8,%r10)", 0, { 0, AT(r8), AT(r10), 1, 2, false, true } },
		{ "8@0x10+8(,%rcx,4)", 0, { 24, NO_REGISTER, AT(rcx), 4, 8, false, true } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct usdt_argument *expected = &cases[i].expected;
		struct usdt_argument found;

		assert_null(usdt_parse_argument(NULL, cases[i].text, cases[i].number, &found));
		assert_int_equal(found.value, expected->value);
		assert_int_equal(found.base, expected->base);
		assert_int_equal(found.index, expected->index);
		assert_int_equal(found.scale, expected->scale);
		assert_int_equal(found.size, expected->size);
		assert_int_equal(found.is_signed, expected->is_signed);
		assert_int_equal(found.is_in_memory, expected->is_in_memory);
	}
}

static void test_what_is_not_understood_is_refused(void **state)
{
	static const char *const texts[] = {
		"",	   "8",		"8@",	    "3@%rax",	   "8@%xmm0",
		"8@%ah",   "8@(%rax",	"8@(%rax,", "8@12x(%rax)", "8@(%rax,%rbx,3)",
		"8@%fs:8", "8@4(%rip)", "8@%rax)",  "8@+",	   "8@missing(%rip)",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct usdt_argument found;
		struct error *err = usdt_parse_argument(NULL, texts[i], 0, &found);

		assert_non_null(err);
		error_free(err);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_operands),
		cmocka_unit_test(test_what_is_not_understood_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
