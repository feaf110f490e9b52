// -p: `live` and `record` send their filters to a recording that runs, and start none.
#include "record/agent.h"
#include "cli/recording.h"

struct error *send_to_agent(const struct settings *settings)
{
	struct orders orders = { settings->selection.filters, settings->selection.has_threshold,
				 settings->has_trace };
	const struct filter_options *options = &orders.filters;
	const char *advice =
		"-p can change -F, -N, -C, -H, -T, -D, -t and --trace; values go with -T";
	_cleanup_filters_ struct filters checked;

	TRY(filters_init(&checked, options));
	if (settings->operands.count && !settings->persona->lenient)
		return error_hint(error_usage("-p and a program cannot go together"),
				  "leave out '%s'; to start it with an agent, use -g",
				  settings->operands.items[0]);

	bool has_other = options->start.set || options->stop.set || options->least_size ||
			 settings->record.patches.count || settings->record.values.rules.count ||
			 settings->record.values.known;

	array_for_each(rule, &options->rules)
		has_other |= !strchr("FNCHT", rule->option);
	if (has_other)
		return error_hint(error_usage("this cannot be changed while a program runs"), "%s",
				  advice);
	if (!options->rules.count && !options->depth && !orders.sets_threshold &&
	    !orders.sets_trace && !settings->persona->lenient)
		return error_hint(error_usage("-p is given nothing to change"), "%s", advice);
	return agent_send((pid_t)settings->agent_pid, &orders);
}
