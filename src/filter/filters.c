#include "filter/filters.h"

#include <ctype.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

static const char *const color_names[] = {
	[COLOR_RED] = "red",	   [COLOR_GREEN] = "green",	[COLOR_BLUE] = "blue",
	[COLOR_YELLOW] = "yellow", [COLOR_MAGENTA] = "magenta", [COLOR_CYAN] = "cyan",
	[COLOR_BOLD] = "bold",	   [COLOR_GRAY] = "gray",
};

static struct error *parse_depth(const char *text, struct treatment *treatment)
{
	uint64_t depth;

	TRY(parse_number(text, 0, INT32_MAX, &depth));
	treatment->action.depth = depth;
	return NULL;
}

static struct error *parse_threshold(const char *text, struct treatment *treatment)
{
	return parse_time(text, 1, &treatment->threshold);
}

static struct error *parse_color(const char *text, struct treatment *treatment)
{
	for (size_t i = COLOR_RED; i < ARRAY_SIZE(color_names); i++) {
		if (strcasecmp(color_names[i], text) == 0) {
			treatment->color = i;
			return NULL;
		}
	}
	return error_hint(error_usage("unknown color '%s'", text),
			  "choose from: red, green, blue, yellow, magenta, cyan, bold, gray");
}

static const struct action_syntax {
	const char *name;
	uint32_t flag;
	struct error *(*parse_value)(const char *text, struct treatment *treatment);
} action_syntax[] = {
	{ "depth", ACTION_DEPTH, parse_depth },
	{ "time", ACTION_TIME, parse_threshold },
	{ "color", ACTION_COLOR, parse_color },
	{ "trace", ACTION_TRACE, NULL },
	{ "trace_on", ACTION_TRACE_ON, NULL },
	{ "traceon", ACTION_TRACE_ON, NULL },
	{ "trace-on", ACTION_TRACE_ON, NULL },
	{ "trace_off", ACTION_TRACE_OFF, NULL },
	{ "traceoff", ACTION_TRACE_OFF, NULL },
	{ "trace-off", ACTION_TRACE_OFF, NULL },
	{ "filter", ACTION_FILTER, NULL },
	{ "notrace", ACTION_NOTRACE, NULL },
	{ "caller", ACTION_CALLER, NULL },
	{ "hide", ACTION_HIDE, NULL },
	{ "finish", ACTION_FINISH, NULL },
	{ "backtrace", ACTION_BACKTRACE, NULL },
	{ "recover", 0, NULL }, // uftrace needs it to let a function unwind its stack; we never do
};

#define ACTION_LIST                                                                       \
	"depth=N, time=TIME, trace, trace_on, trace_off, filter, notrace, hide, finish, " \
	"color=COLOR, backtrace"

static bool is_unbuilt_action(const char *word)
{
	static const char *const whole[] = { "kernel", "callsite", "auto-args", "clear", "retval" };
	static const char *const prefixes[] = { "read=", "size=", "if:", "clear=", "retval/" };

	for (size_t i = 0; i < ARRAY_SIZE(whole); i++) {
		if (text_equal(word, whole[i]) || text_starts_with(word, prefixes[i]))
			return true;
	}
	word += text_starts_with(word, "fp") ? 2 : 0;
	return text_starts_with(word, "arg") && isdigit((unsigned char)word[3]);
}

static char *near_actions(const char *word)
{
	struct suggestions suggestions = { .word = word };

	for (size_t i = 0; i < ARRAY_SIZE(action_syntax); i++)
		suggestions_offer(&suggestions, action_syntax[i].name);
	return suggestions_finish(&suggestions);
}

static struct error *unknown_action(const char *word)
{
	struct error *err = error_usage("unknown action '%s'", word);
	_cleanup_free_ char *near = near_actions(word);

	if (near)
		err = error_hint(err, "did you mean %s?", near);
	return error_hint(err, "the actions are: " ACTION_LIST);
}

// A word that is no action names a module.
static struct error *parse_action(struct rule *rule, char *word, bool *found_action)
{
	if (is_unbuilt_action(word))
		return error_hint(error_usage("the action '%s' is not built yet", word),
				  "the actions so far are: " ACTION_LIST);

	char *value = strchr(word, '=');

	if (value)
		*value++ = 0;
	for (const struct action_syntax *syntax = action_syntax;
	     syntax < action_syntax + ARRAY_SIZE(action_syntax); syntax++) {
		if (strcasecmp(syntax->name, word) != 0)
			continue;
		if (!value != !syntax->parse_value)
			return error_hint(error_usage("'%s' %s value", word,
						      value ? "takes no" : "needs a"),
					  "the actions are: " ACTION_LIST);
		*found_action = true;
		rule->treatment.action.flags |= syntax->flag;
		return value ? syntax->parse_value(value, &rule->treatment) : NULL;
	}
	if (value || rule->module)
		return unknown_action(word);
	rule->module = xstrdup(word);
	return NULL;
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

// PATTERN[@WORD,...]
static struct error *parse_rule(const struct filters *filters, char *text, struct rule *rule)
{
	_cleanup_strings_ struct strings words = {};
	char *at_sign = strchr(text, '@');
	bool found_action = false;

	if (at_sign) {
		*at_sign = 0;
		text_split(at_sign + 1, ",", &words);
	}
	// uftrace reads `-F !name` as `-N name`.
	if (rule->option == 'F' && *text == '!') {
		rule->option = 'N';
		text++;
	}
	if (!*text)
		return error_hint(error_usage("no function is named"),
				  "give a name or a pattern; '.' matches every function");
	rule->treatment.action.flags = action_of_option(rule->option);
	array_for_each(word, &words)
		TRY(parse_action(rule, *word, &found_action));
	if (rule->option == 'T' && !found_action)
		return rule->module ? unknown_action(rule->module) :
				      error_hint(error_usage("a trigger needs an action"),
						 "write FUNCTION@ACTION, with: " ACTION_LIST);
	return pattern_init(&rule->pattern, text, filters->options.match,
			    filters->options.demangle);
}

struct error *filters_add(struct filters *filters, struct rule_text text)
{
	_cleanup_strings_ struct strings parts = {};

	text_split(text.text, ";", &parts);
	if (!parts.count)
		array_push(&parts, xstrdup(""));
	array_for_each(part, &parts) {
		array_push(&filters->rules, (struct rule){ .option = text.option });

		struct error *err = parse_rule(filters, *part, array_last(&filters->rules));
		if (err)
			return error_wrap(err, "-%c '%s'", text.option, text.text);
		filters->actions |= array_last(&filters->rules)->treatment.action.flags;
	}
	return NULL;
}

struct error *filters_init(struct filters *filters, const struct filter_options *options)
{
	*filters = (struct filters){ .options = *options };
	memset(&filters->options.rules, 0, sizeof(options->rules));
	array_for_each(text, &options->rules)
		TRY(filters_add(filters, *text));
	return NULL;
}

void filters_deinit(struct filters *filters)
{
	array_for_each(rule, &filters->rules) {
		pattern_deinit(&rule->pattern);
		free(rule->module);
	}
	array_free(&filters->rules);
}

// With a unit, a time counts from the first event. Without, it is a timestamp in seconds.
static struct error *parse_bound(const char *text, struct time_bound *bound)
{
	*bound = (struct time_bound){ .set = *text, .elapsed = text[strspn(text, "0123456789.")] };
	return bound->set ? parse_time(text, NS_PER_SECOND, &bound->time) : NULL;
}

struct error *parse_time_range(const char *text, struct filter_options *options)
{
	const char *tilde = strchr(text, '~');

	if (!tilde || text_equal(text, "~"))
		return error_hint(error_usage("'%s' is not a time range", text),
				  "write START~STOP, such as 10ms~20ms; either may be left out");

	_cleanup_free_ char *start = xstrndup(text, tilde - text);

	TRY(parse_bound(start, &options->start));
	TRY(parse_bound(tilde + 1, &options->stop));
	if (options->start.set && options->stop.set &&
	    options->start.elapsed == options->stop.elapsed &&
	    options->start.time > options->stop.time)
		return error_hint(error_usage("the range '%s' ends before it starts", text),
				  "put the earlier time first");
	return NULL;
}

bool filters_drop_calls(const struct filters *filters)
{
	const struct filter_options *options = &filters->options;

	return (filters->actions & ~ACTIONS_COSMETIC) || options->depth || options->threshold ||
	       options->start.set || options->stop.set || options->start_off || options->no_libcall;
}

static bool module_matches(const char *wanted, const char *module_path, bool is_library_call)
{
	if (wanted && strcasecmp(wanted, "plt") == 0)
		return is_library_call;
	return !wanted || text_starts_with(path_name(module_path), wanted);
}

// Where two rules set the same thing, the later one wins. Exclusion wins over selection.
static void combine(struct treatment *sum, const struct treatment *added)
{
	uint32_t flags = added->action.flags;

	if (flags & (ACTION_TRACE_ON | ACTION_TRACE_OFF))
		sum->action.flags &= ~(ACTION_TRACE_ON | ACTION_TRACE_OFF);
	sum->action.flags |= flags;
	if (flags & ACTION_DEPTH)
		sum->action.depth = added->action.depth;
	if (flags & ACTION_TIME)
		sum->threshold = added->threshold;
	if (flags & ACTION_COLOR)
		sum->color = added->color;
}

struct treatment filters_match(struct filters *filters, const char *name, const char *module_path,
			       bool is_library_call)
{
	_cleanup_free_ char *shown = NULL;
	struct treatment treatment = {};

	if (is_library_call && filters->options.no_libcall)
		return (struct treatment){ .action.flags = ACTION_HIDE };
	array_for_each(rule, &filters->rules) {
		shown = shown ?: demangle(name, filters->options.demangle);
		if (!pattern_matches(&rule->pattern, shown))
			continue;
		rule->name_matched = true;
		if (!module_matches(rule->module, module_path, is_library_call))
			continue;
		log_debug(LOG_FILTER, 1, "-%c %s matches %s", rule->option, rule->pattern.text,
			  shown);
		rule->matched = true;
		combine(&treatment, &rule->treatment);
	}
	return treatment;
}

static void warn_of_module(const struct rule *rule)
{
	_cleanup_free_ char *near = near_actions(rule->module);

	log_warning("-%c '%s' matches no traced function in a module named '%s'", rule->option,
		    rule->pattern.text, rule->module);
	if (near)
		log_detail("did you mean the action %s?", near);
	else
		log_detail("`replay -f +module` shows the module of each function");
}

void filters_warn_unmatched(const struct filters *filters, const char *const *names, size_t count)
{
	array_for_each(rule, &filters->rules) {
		if (rule->matched)
			continue;
		if (rule->name_matched) {
			warn_of_module(rule);
			continue;
		}

		_cleanup_free_ char *stem = pattern_stem(&rule->pattern);
		struct suggestions suggestions = { .word = stem };

		for (size_t i = 0; i < count; i++) {
			_cleanup_free_ char *shown = demangle(names[i], filters->options.demangle);

			suggestions_offer(&suggestions, shown);
		}

		_cleanup_free_ char *near = suggestions_finish(&suggestions);

		log_warning("-%c '%s' matches no traced function", rule->option,
			    rule->pattern.text);
		if (near)
			log_detail("did you mean %s?", near);
	}
}
