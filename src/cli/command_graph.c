#include "cli/analysis.h"
#include "cli/commands.h"

static struct error *check_combination(const struct settings *settings)
{
	const struct graph_options *options = &settings->graph;

	if (options->tasks && !settings->persona->lenient &&
	    (options->function || options->callers || settings->diff_directory))
		return error_hint(
			error_usage("--task has no use for a function, --callers or --diff"),
			"leave out --task; --tid picks a thread's calls");
	return NULL;
}

// For uftrace the function is a filter too, so that -D counts from it.
static void count_depth_from_function(struct settings *settings)
{
	struct filter_options *filters = &settings->selection.filters;

	if (!settings->graph.function || !filters->depth || settings->graph.callers)
		return;
	array_push(&settings->owned,
		   xasprintf("%s@depth=%u", settings->graph.function, filters->depth));
	array_push(&filters->rules, (struct rule_text){ 'T', *array_last(&settings->owned) });
	filters->depth = 0;
}

struct error *command_graph(struct settings *settings, int *status)
{
	_cleanup_selection_ struct selection selection = {}, other = {};
	struct output out;

	settings->graph.fields = settings->fields;
	settings->graph.tasks = settings->tasks;
	settings->graph.nest_fibers = settings->persona->nest_fibers;
	settings->graph.function = take_function_operand(settings);
	if (settings->persona->lenient)
		count_depth_from_function(settings);
	TRY(check_combination(settings));
	TRY(graph_check(&settings->graph));
	settings->selection.takes_summary = !settings->tasks;
	TRY(open_traces(settings, &selection, &other, status));
	TRY(open_destination(settings, selection.trace, &out));

	struct error *err = graph(&selection, other.trace ? &other : NULL, &settings->graph, &out);

	return finish_analysis(err, &selection, &other, &out);
}
