#include "cli/choices.h"

#include "base/text.h"
#include "record/interpreters.h"

enum { HELP_WIDTH = 48 };

static void list_dump_formats(struct strings *words)
{
	for (const struct dump_format *format = dump_formats; format->name; format++)
		array_push(words, xstrdup(format->name));
}

static void list_languages(struct strings *words)
{
	for (size_t i = 0; i < INTERPRETER_COUNT; i++)
		array_push(words, xstrdup(interpreters[i].name));
}

static void list_languages_with_objects(struct strings *words)
{
	for (size_t i = 0; i < INTERPRETER_COUNT; i++) {
		if (interpreters[i].has_objects)
			array_push(words, xstrdup(interpreters[i].name));
	}
}

// The first row that fits counts.
static const struct choices {
	const char *option;
	unsigned commands; // 0 for any
	const char *words;
	void (*list)(struct strings *words); // those that come before them, or NULL
} table[] = {
	{ "clock", 0, "mono mono_raw boot realtime" },
	{ "color", 0, "yes no auto" },
	{ "demangle", 0, "simple full no" },
	{ "format", FOR_DUMP, "", list_dump_formats },
	{ "format", FOR_REPORT, "normal html csv json" },
	{ "format", PROBING, "normal csv json" },
	{ "format", 0, "normal html" },
	{ "language", FOR_OBJNEW, "c", list_languages_with_objects },
	{ "language", FOR_FLOW, "", list_languages },
	{ "language", 0, "none", list_languages },
	{ "match", 0, "regex glob" },
	{ "protocol", 0, "callsight uftrace" },
	{ "to", 0, "callsight uftrace" },
	{ "watch", 0, "cpu" },
};

static const struct choices *find_choices(const char *option, unsigned bits)
{
	for (const struct choices *row = table; row < table + ARRAY_SIZE(table); row++) {
		if (text_equal(row->option, option) && (!row->commands || (row->commands & bits)))
			return row;
	}
	return NULL;
}

void list_choices(const char *option, unsigned bits, struct strings *words)
{
	const struct choices *choices = find_choices(option, bits);

	if (choices && choices->list)
		choices->list(words);
	if (choices)
		text_split(choices->words, " ", words);
}

static void break_long_lines(char *text)
{
	char *line = text, *blank = NULL;

	for (char *at = text; *at; at++) {
		if (*at == ' ')
			blank = at;
		if (*at == '\n') {
			line = at + 1;
		} else if (at - line >= HELP_WIDTH && blank && blank > line) {
			*blank = '\n';
			line = blank + 1;
		}
	}
}

char *option_help(const struct option_row *row)
{
	const struct choices *choices = find_choices(row->name, row->commands);
	const char *gap = strstr(row->help, "%s");
	_cleanup_strings_ struct strings words = {};

	if (!gap || !choices || !choices->list)
		return xstrdup(row->help);
	choices->list(&words);

	_cleanup_free_ char *list = text_join(words.items, words.count, ", ");
	char *help = xasprintf("%.*s%s%s", (int)(gap - row->help), row->help, list, gap + 2);

	break_long_lines(help);
	return help;
}
