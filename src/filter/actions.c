#include "filter/actions.h"

#include "abi/readings.h"
#include "base/text.h"
#include "base/units.h"

#define VALUE_PARSER(name) \
	static struct error *name(const char *text, struct rule *rule, struct blame *blame)

#define ACTION_LIST                                                                               \
	"depth=N, time=TIME, size=N, trace, trace_on, trace_off, filter, notrace, hide, finish, " \
	"color=COLOR, backtrace, callsite, read=WHAT, if:CONDITION, argN, fpargN, retval, "       \
	"slower=TIME, snapshot, clear"

// After the digits, if more follows; else the number as a whole is wrong.
static const char *end_of_number(const char *text, const char *digits)
{
	const char *end = text + strspn(text, digits);

	return *end ? end : text;
}

static struct error *parse_count(const char *text, uint32_t *count, struct blame *blame)
{
	uint64_t number;

	TRY(blame_on(blame, end_of_number(text, "0123456789"),
		     parse_number(text, 0, INT32_MAX, &number)));
	*count = number;
	return NULL;
}

VALUE_PARSER(parse_depth)
{
	return parse_count(text, &rule->treatment.action.depth, blame);
}

VALUE_PARSER(parse_least_size)
{
	return parse_count(text, &rule->treatment.least_size, blame);
}

VALUE_PARSER(parse_threshold)
{
	return blame_on(blame, end_of_number(text, "0123456789."),
			parse_time(text, 1, &rule->treatment.threshold));
}

VALUE_PARSER(parse_slower)
{
	return blame_on(blame, end_of_number(text, "0123456789."),
			parse_time(text, 1, &rule->treatment.slower));
}

static struct error *choose(const char *noun, const char *const *names, size_t count,
			    const char *text, struct blame *blame, size_t *index)
{
	for (*index = 0; *index < count; ++*index) {
		if (strcasecmp(names[*index], text) == 0)
			return NULL;
	}

	_cleanup_free_ char *list = text_join((char *const *)names, count, ", ");

	return blame_on(blame, text,
			error_hint(error_usage("unknown %s '%s'", noun, text), "choose from: %s",
				   list));
}

VALUE_PARSER(parse_color)
{
	// In the order of enum color.
	static const char *const names[] = { "red",	"green", "blue", "yellow",
					     "magenta", "cyan",	 "bold", "gray" };
	size_t index;

	TRY(choose("color", names, ARRAY_SIZE(names), text, blame, &index));
	rule->treatment.color = COLOR_RED + index;
	return NULL;
}

VALUE_PARSER(parse_reading)
{
	static const char *const names[READING_KINDS] = READING_NAMES;
	size_t index;

	TRY(choose("reading", names, READING_KINDS, text, blame, &index));
	rule->treatment.captures |= CAPTURE_FIRST_READING << index;
	return NULL;
}

VALUE_PARSER(parse_cleared);

static const struct action_syntax {
	const char *name;
	uint32_t flag;
	struct error *(*parse_value)(const char *text, struct rule *rule, struct blame *blame);
	uint32_t captures; // what `clear` takes away with it
} action_syntax[] = {
	{ "depth", ACTION_DEPTH, parse_depth },
	{ "time", ACTION_TIME, parse_threshold },
	{ "size", ACTION_SIZE, parse_least_size },
	{ "slower", ACTION_SLOWER, parse_slower },
	{ "snapshot", ACTION_SNAPSHOT },
	{ "color", ACTION_COLOR, parse_color },
	{ "read", 0, parse_reading, CAPTURE_READINGS },
	{ "clear", 0, parse_cleared },
	{ "trace", ACTION_TRACE },
	{ "trace_on", ACTION_TRACE_ON },
	{ "traceon", ACTION_TRACE_ON },
	{ "trace-on", ACTION_TRACE_ON },
	{ "trace_off", ACTION_TRACE_OFF },
	{ "traceoff", ACTION_TRACE_OFF },
	{ "trace-off", ACTION_TRACE_OFF },
	{ "filter", ACTION_FILTER },
	{ "notrace", ACTION_NOTRACE },
	{ "caller", ACTION_CALLER },
	{ "hide", ACTION_HIDE },
	{ "finish", ACTION_FINISH },
	{ "backtrace", ACTION_BACKTRACE },
	{ "callsite", .captures = CAPTURE_CALLSITE },
	{ "recover" }, // uftrace needs it to let a function unwind its stack; we never do
};

// Words that `clear=` takes, besides the names of actions.
static const struct action_syntax clear_syntax[] = {
	{ "arg", .captures = CAPTURE_ARGUMENTS },
	{ "fparg", .captures = CAPTURE_FLOAT_ARGUMENTS },
	{ "retval", .captures = CAPTURE_RESULT },
	{ "if", ACTION_CONDITION },
	{ "trace", ACTION_TRACE | ACTION_TRACE_ON | ACTION_TRACE_OFF },
};

static const struct action_syntax *find_syntax(const struct action_syntax *rows, size_t count,
					       const char *name)
{
	for (const struct action_syntax *row = rows; row < rows + count; row++) {
		if (strcasecmp(row->name, name) == 0)
			return row;
	}
	return NULL;
}

uint32_t action_named(const char *name)
{
	const struct action_syntax *syntax =
		find_syntax(action_syntax, ARRAY_SIZE(action_syntax), name);

	return syntax ? syntax->flag : 0;
}

char *near_actions(const char *word)
{
	struct suggestions suggestions = { .word = word };

	for (size_t i = 0; i < ARRAY_SIZE(action_syntax); i++)
		suggestions_offer(&suggestions, action_syntax[i].name);
	suggestions_offer(&suggestions, "arg1");
	suggestions_offer(&suggestions, "retval");
	return suggestions_finish(&suggestions);
}

struct error *missing_action(const char *word)
{
	if (!word)
		return error_hint(error_usage("a trigger needs an action"),
				  "write FUNCTION@ACTION, with: " ACTION_LIST);

	struct error *err = error_usage("unknown action '%s'", word);
	_cleanup_free_ char *near = near_actions(word);

	if (near)
		err = error_hint(err, "did you mean %s?", near);
	return error_hint(err, "the actions are: " ACTION_LIST);
}

// NAME+NAME...
VALUE_PARSER(parse_cleared)
{
	do {
		_cleanup_free_ char *name = xstrndup(text, strcspn(text, "+"));
		const struct action_syntax *syntax =
			find_syntax(clear_syntax, ARRAY_SIZE(clear_syntax), name) ?:
				find_syntax(action_syntax, ARRAY_SIZE(action_syntax), name);

		if (!syntax)
			return blame_on(blame, text, missing_action(name));
		rule->cleared_actions |= syntax->flag;
		rule->cleared_captures |= syntax->captures;
		text += strlen(name);
	} while (*text++);
	return NULL;
}

// A filter takes back only itself.
static void clear_all(struct rule *rule)
{
	uint32_t own = rule->treatment.action.flags;

	rule->cleared_actions = rule->option == 'T' ? UINT32_MAX : own | ACTION_CONDITION;
	rule->cleared_captures = rule->option == 'T' ? UINT32_MAX : 0;
	rule->treatment.action.flags = 0;
}

static struct error *refuse_in_value_option(const struct rule *rule, const char *word,
					    struct blame *blame)
{
	blame->is_tolerable = true;
	return blame_on(blame, word,
			error_hint(error_usage("-%c has no use for '%s'", rule->option, word),
				   "-A takes argN and fpargN, -R takes retval, and -T takes all"));
}

static struct error *add_value_spec(struct rule *rule, const char *word, struct blame *blame)
{
	struct value_spec spec;
	struct error *err = parse_value_spec(word, &spec, blame);

	if (!err && rule->option == (spec_is_result(&spec) ? 'A' : 'R'))
		err = refuse_in_value_option(rule, word, blame);
	if (err)
		free(spec.type_name);
	else
		rule_add_spec(rule, spec);
	return err;
}

static struct error *add_condition(struct rule *rule, const char *word, struct blame *blame)
{
	if (rule->treatment.condition.argument)
		return blame_on(blame, word,
				error_hint(error_usage("a function can have only one condition"),
					   "leave one out"));
	TRY(parse_condition(word + strlen("if:"), &rule->treatment.condition, blame));
	rule->treatment.action.flags |= ACTION_CONDITION;
	return NULL;
}

static struct error *parse_named_action(struct rule *rule, const struct action_syntax *syntax,
					const char *word, const char *value, struct blame *blame)
{
	if (syntax->parse_value == parse_cleared && !value) {
		clear_all(rule);
		return NULL;
	}
	if (!value != !syntax->parse_value)
		return blame_on(blame, word + strlen(word),
				error_hint(error_usage("'%s' %s value", word,
						       value ? "takes no" : "needs a"),
					   "the actions are: " ACTION_LIST));
	rule->treatment.action.flags |= syntax->flag;
	rule->treatment.captures |= value ? 0 : syntax->captures;
	return value ? syntax->parse_value(value, rule, blame) : NULL;
}

struct error *parse_action(struct rule *rule, char *word, struct blame *blame)
{
	bool takes_actions = rule->option != 'A' && rule->option != 'R';
	bool had_action = rule->has_action;

	rule->has_action = true;
	if (is_value_spec(word))
		return add_value_spec(rule, word, blame);
	if (strncasecmp(word, "if:", strlen("if:")) == 0)
		return takes_actions ? add_condition(rule, word, blame) :
				       refuse_in_value_option(rule, word, blame);
	if (strcasecmp(word, "auto-args") == 0) {
		rule_add_known_values(rule);
		return NULL;
	}

	char *value = word;
	const struct action_syntax *syntax =
		find_syntax(action_syntax, ARRAY_SIZE(action_syntax), strsep(&value, "="));

	if (syntax)
		return takes_actions ? parse_named_action(rule, syntax, word, value, blame) :
				       refuse_in_value_option(rule, word, blame);
	if (value || rule->module || strpbrk(word, "/%:"))
		return blame_on(blame, word, missing_action(word));
	rule->module = xstrdup(word);
	rule->has_action = had_action;
	return NULL;
}
