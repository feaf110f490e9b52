#include "record/steering.h"

#include "base/log.h"

// So that orders are carried out wholly or not at all.
static struct error *check(const struct filter_options *options)
{
	_cleanup_filters_ struct filters filters;

	TRY(filters_init(&filters, options));
	return NULL;
}

static void add_rules(struct filters *filters, const struct filter_options *options)
{
	enum match_type match = filters->options.match;

	filters->options.match = options->match;
	array_for_each(text, &options->rules)
		error_free(filters_add(filters, *text));
	filters->options.match = match;
}

struct error *steering_take_orders(void *context, const struct orders *orders,
				   struct strings *warnings)
{
	const struct steering *steering = context;
	struct requests *requests = steering->requests;
	struct filters *filters = steering->rules->filters;
	size_t first_new = filters->rules.count;

	TRY(check(&orders->filters));
	log_debug(LOG_FILTER, 1, "the agent has new orders");
	// What has happened so far goes by the old ones. Events with values are taken at a second
	// look.
	drain_everything(requests->drain);
	drain_everything(requests->drain);
	add_rules(filters, &orders->filters);
	filters->options.depth = orders->filters.depth ?: filters->options.depth;
	if (orders->sets_threshold)
		filters->options.threshold = orders->filters.threshold;
	planner_match_again(requests->planner);
	drain_follow_new_rules(requests->drain);
	if (orders->sets_trace)
		drain_switch(requests->drain,
			     (struct event){ .time = timeline_now(requests->timeline),
					     .kind = orders->filters.start_off ? EVENT_TRACE_OFF :
										 EVENT_TRACE_ON });
	for (size_t i = first_new; i < filters->rules.count; i++) {
		const struct rule *rule = &filters->rules.items[i];

		if (!rule->matched)
			array_push(warnings, xasprintf("-%c '%s' matches no traced function so far",
						       rule->option, rule->pattern.text));
	}
	return NULL;
}
