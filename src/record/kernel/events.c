#include "record/kernel/events.h"

#include "base/log.h"
#include "base/text.h"
#include "trace/kernel/events.h"
#include "trace/kernel/records.h"

static struct error *parse_half(struct pattern *pattern, const char *text, enum match_type match)
{
	return !*text || text_equal(text, "*") ? NULL :
						 pattern_init(pattern, text, match, DEMANGLE_NONE);
}

static struct error *parse_rule(struct event_rule *rule, enum match_type match)
{
	_cleanup_free_ char *copy = xstrdup(rule->text);
	char *place = copy, *name = strsep(&place, "@"), *provider = strsep(&name, ":");

	rule->is_kernels = place;
	if (place && strcasecmp(place, "kernel") != 0)
		return error_hint(error_usage("an event is the program's, or ends with @kernel"),
				  "write PROVIDER:NAME, or SYSTEM:EVENT@kernel");
	if (!*provider && (!name || !*name))
		return error_hint(error_usage("no event is named"), "--list-event lists them");
	TRY(parse_half(&rule->provider, name ? provider : "", match));
	return parse_half(&rule->name, name ?: provider, match);
}

struct error *event_rules_init(struct event_rules *rules, const struct kernel_options *options,
			       enum match_type match)
{
	*rules = (struct event_rules){};
	array_for_each(value, &options->events) {
		_cleanup_strings_ struct strings parts = {};

		text_split(*value, ";", &parts);
		if (!parts.count)
			array_push(&parts, xstrdup(""));
		array_for_each(part, &parts) {
			array_push(rules, (struct event_rule){ xstrdup(*part) });

			struct error *err = parse_rule(array_last(rules), match);

			if (err)
				return error_wrap(err, "-E '%s'", *part);
		}
	}
	return NULL;
}

void event_rules_deinit(struct event_rules *rules)
{
	array_for_each(rule, rules) {
		free(rule->text);
		pattern_deinit(&rule->provider);
		pattern_deinit(&rule->name);
	}
	array_free(rules);
}

static bool half_matches(const struct pattern *pattern, const char *text)
{
	return !pattern->text || pattern_matches(pattern, text);
}

bool event_rules_match(struct event_rules *rules, const char *event, bool is_kernels)
{
	_cleanup_free_ char *provider = xstrndup(event, strcspn(event, ":"));
	const char *name = event + strlen(provider) + !!event[strlen(provider)];
	bool matches = false;

	array_for_each(rule, rules) {
		if (rule->is_kernels == is_kernels && half_matches(&rule->provider, provider) &&
		    half_matches(&rule->name, name))
			matches = rule->matched = true;
	}
	return matches;
}

uint32_t event_rules_choose_scheduler(struct event_rules *rules,
				      const struct kernel_options *options, bool *is_named)
{
	enum { SWITCHES = 1 << KERNEL_OFF | 1 << KERNEL_ON };
	static const struct {
		const char *name;
		uint32_t kinds;
	} events[] = {
		{ SCHEDULE_NAME, SWITCHES },
		{ TASK_NEW_NAME, 1 << KERNEL_TASK_NEW },
		{ TASK_NAME_NAME, 1 << KERNEL_TASK_NAME },
		{ TASK_EXIT_NAME, 1 << KERNEL_TASK_EXIT },
	};
	uint32_t named = 0, usual = 0;

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		named |= event_rules_match(rules, events[i].name, false) ? events[i].kinds : 0;
		usual |= events[i].kinds;
	}
	*is_named = named;
	if (!options->default_events || (rules->count && !named))
		return named;
	return named | (usual & ~(options->no_sched ? SWITCHES : 0));
}

bool event_rules_want_probes(const struct event_rules *rules)
{
	array_for_each(rule, rules) {
		if (!rule->is_kernels && !text_starts_with(rule->text, "linux:"))
			return true;
	}
	return false;
}

void event_rules_give_up(struct event_rules *rules, bool of_kernel)
{
	array_for_each(rule, rules)
		rule->matched |= rule->is_kernels == of_kernel;
}

void event_rules_warn_unmatched(const struct event_rules *rules)
{
	array_for_each(rule, rules) {
		if (rule->matched)
			continue;
		log_warning("-E '%s' matches no %s", rule->text,
			    rule->is_kernels ? "tracepoint of the kernel" : "event of the program");
		log_detail("--list-event lists them%s",
			   rule->is_kernels ? "" : "; the name of a tracepoint ends with @kernel");
	}
}
