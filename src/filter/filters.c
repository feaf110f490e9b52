#include "filter/filters.h"

#include "base/text.h"
#include "base/units.h"

struct parser {
	struct filters *filters;
	struct rule_text source;
};

static void add_up(struct filters *filters, const struct rule *rule)
{
	uint32_t apart = rule_is_for_kernel(rule) ? ACTION_FILTER : 0;

	filters->actions |= rule->treatment.action.flags & ~apart;
	filters->selects_in_kernel |= !!(rule->treatment.action.flags & apart);
	filters->captures |= rule->treatment.captures;
}

// A cleared filter must stop counting as one, or nothing would be selected any more.
static void sum_up_rules(struct filters *filters)
{
	const struct rule *last = array_last(&filters->rules);

	if (!last->cleared_actions) {
		add_up(filters, last);
		return;
	}
	filters->selects_in_kernel = false;
	filters->actions = filters->options.least_size || filters->locations.count ||
					   filters->size_limits.count ?
				   ACTION_HIDE :
				   0;
	array_for_each(trigger, &filters->signals)
		filters->actions |= trigger->action;
	array_for_each(rule, &filters->rules) {
		if (rule != last && pattern_matches(&last->pattern, rule->pattern.text) &&
		    (!last->module || text_equal(last->module, rule->module ?: "")))
			rule->treatment.action.flags &= ~last->cleared_actions;
		add_up(filters, rule);
	}
}

static struct error *parse_rule(const struct parser *parser, char *text, struct rule *rule,
				struct blame *blame)
{
	const struct filter_options *options = &parser->filters->options;
	_cleanup_strings_ struct strings reasons = {};
	struct rule_parser rule_parser = { options->match, options->demangle, options->lenient,
					   &reasons };

	TRY(rule_parse(rule, text, &rule_parser, blame));
	array_for_each(reason, &reasons)
		array_push(&parser->filters->passed_over,
			   xasprintf("-%c '%s': %s", parser->source.option, parser->source.text,
				     *reason));
	return NULL;
}

static struct error *add_rule(void *context, char *text, struct blame *blame)
{
	const struct parser *parser = context;
	struct rule rule = { .option = parser->source.option };
	struct error *err = parse_rule(parser, text, &rule, blame);

	if (err) {
		rule_deinit(&rule);
		return err;
	}
	if (parser->source.only_captures) {
		// The views can test a condition only if its argument is in the trace.
		if (rule.treatment.condition.argument)
			rule_add_spec(&rule,
				      (struct value_spec){ SPEC_ARGUMENT,
							   rule.treatment.condition.argument });
		rule.treatment = (struct treatment){ .captures = rule.treatment.captures };
		rule.matched = true;
	}
	array_push(&parser->filters->rules, rule);
	sum_up_rules(parser->filters);
	return NULL;
}

static struct error *add_signal(void *context, char *text, struct blame *blame)
{
	struct filters *filters = context;
	struct signal_trigger trigger;

	TRY(parse_signal_trigger(text, &trigger, blame));
	array_push(&filters->signals, trigger);
	filters->actions |= trigger.action;
	return NULL;
}

static struct error *add_watch_point(void *context, char *text, struct blame *blame)
{
	struct filters *filters = context;
	const char *variable;

	TRY(parse_watch_point(text, &variable, blame));
	filters->watches_cpu |= !variable;
	if (variable)
		array_push(&filters->watched, xstrdup(variable));
	return NULL;
}

// SIZE@MODULE
static struct error *add_size_limit(void *context, char *text, struct blame *blame)
{
	struct filters *filters = context;
	struct size_limit limit = { text };

	strsep(&limit.module, "@");
	TRY(blame_on(blame, text, parse_size(text, &limit.least)));
	if (!limit.module || !*limit.module)
		return blame_on(blame, limit.module ?: text + strlen(text),
				error_hint(error_usage("no module is named"),
					   "write SIZE, or SIZE@MODULE"));
	limit.module = xstrdup(limit.module);
	array_push(&filters->size_limits, limit);
	filters->actions |= ACTION_HIDE;
	return NULL;
}

struct error *filters_add(struct filters *filters, struct rule_text text)
{
	const char name[] = { '-', text.option, 0 };

	switch (text.option) {
	case OPTION_SIGNAL:
		return parse_parts("--signal", text.text, ";", add_signal, filters);
	case 'W':
		return parse_parts(name, text.text, ";,", add_watch_point, filters);
	case 'Z':
		return text.only_captures ?
			       NULL :
			       parse_parts(name, text.text, ";", add_size_limit, filters);
	case 'L':
		filters->actions |= ACTION_HIDE;
		return text.only_captures ? NULL :
					    locations_add(&filters->locations, text.text,
							  filters->options.match);
	default:
		return parse_parts(name, text.text, ";", add_rule,
				   &(struct parser){ filters, text });
	}
}

struct error *filters_init(struct filters *filters, const struct filter_options *options)
{
	*filters = (struct filters){ .options = *options,
				     .actions = options->least_size ? ACTION_HIDE : 0 };
	memset(&filters->options.rules, 0, sizeof(options->rules));
	array_for_each(text, &options->rules)
		TRY(filters_add(filters, *text));
	return NULL;
}

void filters_deinit(struct filters *filters)
{
	array_for_each(rule, &filters->rules)
		rule_deinit(rule);
	array_free(&filters->rules);
	locations_deinit(&filters->locations);
	array_for_each(limit, &filters->size_limits)
		free(limit->module);
	array_free(&filters->size_limits);
	array_free(&filters->signals);
	strings_deinit(&filters->watched);
	strings_deinit(&filters->passed_over);
}

// With a unit, a time counts from the first call. Without, it is a timestamp in seconds.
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
