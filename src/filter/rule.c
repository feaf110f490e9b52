#include "filter/rule.h"

#include <ctype.h>

#include "base/text.h"
#include "filter/actions.h"

bool rule_is_for_kernel(const struct rule *rule)
{
	return rule->module && strcasecmp(rule->module, "kernel") == 0;
}

static uint32_t action_of_option(char option)
{
	switch (option) {
	case 'F':
		return ACTION_FILTER;
	case 'N':
		return ACTION_NOTRACE;
	case 'C':
		return ACTION_CALLER;
	case 'H':
		return ACTION_HIDE;
	default:
		return 0;
	}
}

uint32_t captures_of_spec(const struct value_spec *spec)
{
	switch (spec->subject) {
	case SPEC_ARGUMENT:
		return CAPTURE_ARGUMENTS;
	case SPEC_FLOAT_ARGUMENT:
		return CAPTURE_FLOAT_ARGUMENTS;
	case SPEC_KNOWN_ARGUMENTS:
		return CAPTURE_ARGUMENTS | CAPTURE_FLOAT_ARGUMENTS;
	default:
		return CAPTURE_RESULT;
	}
}

void rule_add_spec(struct rule *rule, struct value_spec spec)
{
	array_push(&rule->specs, spec);
	rule->treatment.captures |= captures_of_spec(&spec);
}

void rule_add_known_values(struct rule *rule)
{
	if (rule->option != 'R')
		rule_add_spec(rule, (struct value_spec){ .subject = SPEC_KNOWN_ARGUMENTS });
	if (rule->option != 'A')
		rule_add_spec(rule, (struct value_spec){ .subject = SPEC_KNOWN_RESULT });
}

static void pass_over(const struct rule_parser *parser, const char *reason)
{
	array_push(parser->passed_over, xstrdup(reason));
}

// uftrace's grammar lets a size follow any format.
static bool has_idle_size(const char *word)
{
	const char *format = is_value_spec(word) ? strchr(word, '/') : NULL;

	return format && strchr("csS", format[1]) && isdigit((unsigned char)format[2]) &&
	       !text_starts_with(format, "/c8");
}

static struct error *parse_actions(struct rule *rule, char *words, const struct rule_parser *parser,
				   struct blame *blame)
{
	const char *condition = NULL;

	for (char *word; (word = cut_part(&words, ","));) {
		blame->is_tolerable = false;

		struct error *err = parse_action(rule, word, blame);

		if (err && !(blame->is_tolerable && parser->lenient))
			return err;
		if (err) {
			pass_over(parser, err->message);
			error_free(err);
		} else if (has_idle_size(word)) {
			pass_over(
				parser,
				"the size is ignored: a character has 8 bits, and --max-string limits a string");
		}
		if (rule->treatment.condition.argument)
			condition = condition ?: word;
	}
	if ((rule->treatment.action.flags & (ACTION_SLOWER | ACTION_SNAPSHOT)) == ACTION_SLOWER)
		return error_hint(error_usage("'slower' says when to take a snapshot"),
				  "write slower=TIME,snapshot; to keep only slow calls, time=TIME");
	if (condition && !(rule->treatment.action.flags & (ACTION_FILTER | ACTION_NOTRACE)))
		return blame_on(blame, condition,
				error_hint(error_usage("this condition has no filter to decide"),
					   "use it with -F or -N, or beside filter or notrace"));
	return NULL;
}

struct error *rule_parse(struct rule *rule, char *text, const struct rule_parser *parser,
			 struct blame *blame)
{
	const char *end = text + strlen(text);
	char *words = text;

	strsep(&words, "@");
	// uftrace reads `-F !name` as `-N name`.
	if (rule->option == 'F' && *text == '!') {
		rule->option = 'N';
		text++;
	}
	if (!*text)
		return blame_on(blame, text,
				error_hint(error_usage("no function is named"),
					   "give a name or a pattern; '.' matches every function"));
	rule->treatment.action.flags = action_of_option(rule->option);
	if (words && !words[strspn(words, ", \t")])
		pass_over(parser, "nothing follows the @, so it is ignored");
	TRY(parse_actions(rule, words, parser, blame));
	if (rule->option == 'T' && !rule->has_action)
		return blame_on(blame, rule->module ? words : end, missing_action(rule->module));
	if ((rule->option == 'A' || rule->option == 'R') && !rule->has_action)
		rule_add_known_values(rule);
	if (rule_is_for_kernel(rule) &&
	    (rule->treatment.captures || rule->treatment.condition.argument))
		return blame_on(blame, words,
				error_hint(error_usage("a kernel function has no values to read"),
					   "a tracepoint has: -E syscalls:sys_enter_read@kernel"));
	return pattern_parse(&rule->pattern, text, parser->match, parser->demangle, blame);
}

void rule_deinit(struct rule *rule)
{
	pattern_deinit(&rule->pattern);
	array_for_each(spec, &rule->specs)
		free(spec->type_name);
	array_free(&rule->specs);
	free(rule->module);
}
