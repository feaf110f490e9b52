#include "base/text.h"
#include "unit.h"

static void check_printable(const char *text, const char *expected)
{
	_cleanup_free_ char *printable = text_printable(text);

	assert_string_equal(printable, expected);
}

static void printable_text_is_kept(void **state)
{
	check_printable("", "");
	check_printable("a::b<c> \\ ~", "a::b<c> \\ ~");
	check_printable("caf\u00e9 \u95a2\u6570 \U0001f600", "caf\u00e9 \u95a2\u6570 \U0001f600");
}

static void what_could_drive_a_terminal_is_escaped(void **state)
{
	check_printable("\x1b[2J\n\x7f", "\\x1b[2J\\x0a\\x7f");
	check_printable("\xc2\x9b", "\\xc2\\x9b"); // the one-character form of ESC [
	check_printable("\xe2\x80\xa8", "\\xe2\\x80\\xa8"); // a line separator
}

static void what_is_not_utf8_is_escaped(void **state)
{
	check_printable("x\xe9y", "x\\xe9y");
	check_printable("\xe9\x96", "\\xe9\\x96"); // cut short
	check_printable("\xe0\x80\xaf", "\\xe0\\x80\\xaf"); // longer than it need be
	check_printable("\xed\xa0\x80", "\\xed\\xa0\\x80"); // a surrogate
	check_printable("\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"); // past the last character
}

static void check_split(const char *text, const char *expected)
{
	_cleanup_strings_ struct strings parts = {};

	text_split(text, ",;", &parts);

	_cleanup_free_ char *joined = text_join(parts.items, parts.count, "|");

	assert_string_equal(joined, expected);
}

static void splitting_drops_blanks_and_empty_parts(void **state)
{
	check_split("a,b;c", "a|b|c");
	check_split(" operator new ,\t, ;b,", "operator new|b");
	check_split(",", "");
	check_split("", "");
}

static void check_suggestions(const char *word, const char *expected)
{
	static const char *const candidates[] = { "report", "record", "record", "replay",
						  "cat",    "car",    "cap",	"can" };
	struct suggestions suggestions = { .word = word };

	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++)
		suggestions_offer(&suggestions, candidates[i]);

	_cleanup_free_ char *list = suggestions_finish(&suggestions);

	assert_string_equal(list ?: "nothing", expected);
}

static void suggestions_are_the_nearest_first(void **state)
{
	check_suggestions("REPLYA", "replay");
	check_suggestions("recort", "report or record");
	check_suggestions("recordd", "record");
	check_suggestions("cab", "cat, car or cap");
	check_suggestions("lay", "replay");
	check_suggestions("zebra", "nothing");
}

static void characters_are_encoded_at_every_length(void **state)
{
	static const uint32_t codes[] = { 0x7e, 0xa0, 0x7ff, 0x800, 0xfffd, 0x10000, 0x10ffff };
	char text[4 * ARRAY_SIZE(codes) + 1] = "", *at = text;

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++)
		at = text_encode_character(at, codes[i]);
	assert_string_equal(text, "~\u00a0\u07ff\u0800\ufffd\U00010000\U0010ffff");
	assert_int_equal(text_count_characters(text), ARRAY_SIZE(codes));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(printable_text_is_kept),
		cmocka_unit_test(what_could_drive_a_terminal_is_escaped),
		cmocka_unit_test(what_is_not_utf8_is_escaped),
		cmocka_unit_test(characters_are_encoded_at_every_length),
		cmocka_unit_test(splitting_drops_blanks_and_empty_parts),
		cmocka_unit_test(suggestions_are_the_nearest_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
