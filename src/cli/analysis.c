#include "cli/analysis.h"

#include "analysis/fleet.h"
#include "cli/commands.h"
#include "cli/recording.h"

const char *take_function_operand(struct settings *settings)
{
	if (!settings->operands.count || settings->record_first)
		return NULL;

	char **operands = settings->operands.items, *first = operands[0];

	memmove(operands, operands + 1, settings->operands.count-- * sizeof(*operands));
	return first;
}

struct error *prepare_analysis(struct settings *settings, const char **directory, int *status)
{
	const struct persona *persona = settings->persona;

	*directory = settings_directory(settings);
	if (settings->record_first) {
		_cleanup_filters_ struct filters checked;

		TRY(filters_init(&checked, &settings->selection.filters));
		return record_operands(settings, *directory, &(struct filter_options){}, status);
	}
	if (settings->operands.count && !persona->lenient)
		return error_hint(error_usage("%s has no use for '%s'", settings->command->name,
					      settings->operands.items[0]),
				  "to name a trace, write: -d %s", settings->operands.items[0]);
	*directory = settings->directory ?: persona_trace_to_read(persona);
	return NULL;
}

// Under uftrace's name, as in uftrace, the last -d is the one that counts.
static bool merges_traces(const struct settings *settings)
{
	return command_is(settings, FOR_REPORT | FOR_GRAPH) && !settings->persona->lenient &&
	       !settings->record_first;
}

static struct error *check_merged(const struct settings *settings)
{
	if (settings->tasks || settings->report.subject != REPORT_FUNCTIONS ||
	    settings->selection.tids.count)
		return error_hint(
			error_usage(
				"--task, --threads and --tid are about the threads of one trace"),
			"leave them out, or give -d one trace");
	if (settings->report.has_gate)
		return error_hint(error_usage("--fail-above compares one run with another"),
				  "give -d and --diff one trace each");
	return NULL;
}

static struct error *open_merged(const struct settings *settings, const char *const *given,
				 size_t count, struct selection_options options,
				 struct selection *selection)
{
	_cleanup_strings_ struct strings paths = {};

	if (!merges_traces(settings))
		return selection_init(selection, given[count - 1], &options);
	fleet_find_traces(given, count, &paths);
	if (paths.count > 1)
		TRY(check_merged(settings));
	options.more_traces = paths.items + 1;
	options.more_trace_count = paths.count - 1;
	return selection_init(selection, paths.items[0], &options);
}

static struct error *open_other_trace(struct settings *settings, struct selection *other)
{
	struct selection_options options = settings->selection;

	options.quiet = true;

	struct error *err = open_merged(settings, &settings->diff_directory, 1, options, other);

	// The reader's advice is about the trace of -d.
	for (size_t i = 0; err && i < err->hint_count; i++) {
		if (strstr(err->hints[i], " -d")) {
			free(err->hints[i]);
			err->hints[i] =
				xstrdup("give --diff a directory that `callsight record` wrote");
		}
	}
	return err ? error_wrap(err, "--diff") : NULL;
}

struct error *open_traces(struct settings *settings, struct selection *selection,
			  struct selection *other, int *status)
{
	const char *directory;

	TRY(prepare_analysis(settings, &directory, status));
	if (settings->directories.count)
		TRY(open_merged(settings, settings->directories.items, settings->directories.count,
				settings->selection, selection));
	else
		TRY(selection_init(selection, directory, &settings->selection));
	return other && settings->diff_directory ? open_other_trace(settings, other) : NULL;
}

static void warn_of_gaps(const struct selection *selection)
{
	trace_warn_of_gaps(selection->trace);
	fleet_for_each(member, selection->fleet)
		trace_warn_of_gaps(member->selection.trace);
}

struct error *finish_analysis(struct error *err, const struct selection *selection,
			      const struct selection *other, struct output *out)
{
	if (err)
		output_abandon(out);
	err = error_first(err, close_output(out));
	warn_of_gaps(selection);
	if (other && other->trace)
		warn_of_gaps(other);
	return err;
}
