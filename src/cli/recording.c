#include "cli/recording.h"

#include <sys/wait.h>

#include "base/feature.h"
#include "cli/commands.h"
#include "cli/network.h"
#include "cli/scripting.h"

static int exit_status(const struct persona *persona, const struct record_result *result)
{
	int status = 0;

	if (result->ended && WIFSIGNALED(result->status))
		status = persona->uftrace_statuses ? 2 : 128 + WTERMSIG(result->status);
	else if (result->ended)
		status = persona->uftrace_statuses ? !!WEXITSTATUS(result->status) :
						     WEXITSTATUS(result->status);
	return status ?: result->incomplete;
}

// Filters that a view will apply may still ask for something to be recorded.
static void keep_captures(struct settings *settings)
{
	array_for_each(rule, &settings->selection.filters.rules)
		array_push(&settings->record.values.rules,
			   (struct rule_text){ rule->option, rule->text, .only_captures = true });
}

// The options that choose what a view shows also say what is recorded.
static void choose_kernel_events(const struct settings *settings, struct kernel_options *kernel)
{
	const struct kernel_view *view = &settings->selection.kernel;
	bool is_probing = command_is(settings, PROBING);

	kernel->functions = view->is_asked_for || view->depth || view->full || view->only;
	kernel->depth = view->depth;
	// No later view could tell these from the others.
	kernel->skips_outer |= !view->full && !is_probing &&
			       (settings->record.keeping.summary || command_is(settings, FOR_TOP));
	kernel->no_sched = view->no_sched;
	kernel->no_preemption = view->no_preemption;
	kernel->no_probe_arguments = settings->record.values.is_classic;
	kernel->default_events = !is_probing && !settings->selection.notes.no_points &&
				 !settings->record_nothing &&
				 !*(getenv("CALLSIGHT_NO_EVENT") ?: "");
}

static struct error *check_combination(const struct settings *settings)
{
	const struct record_options *options = &settings->record;

	if (options->attach.pid && settings->operands.count)
		return error_hint(error_usage("--attach and a program cannot go together"),
				  "leave out '%s'; to stop after a time, use --duration",
				  settings->operands.items[0]);
	if (options->attach.pid &&
	    (options->keep_pid || options->fixed_addresses || options->print_time))
		return error_hint(
			error_usage(
				"--keep-pid, --no-randomize-addr and --time cannot go with --attach"),
			"they are for a program that record starts");
	if (!options->attach.pid && !settings->operands.count)
		return error_hint(error_usage("no program is named"),
				  "write: %s %s [OPTION...] PROGRAM", settings->persona->name,
				  settings->command ? settings->command->name : "live");
	if (options->nested_library_calls && settings->selection.filters.no_libcall)
		return error_hint(error_usage("-l and --no-libcall cannot go together"),
				  "leave one out");
	return NULL;
}

static void choose_filters(const struct settings *settings, const struct filter_options *wanted,
			   struct filter_options *filters)
{
	uint32_t max_stack = settings->record.trimming.max_stack;

	*filters = settings->record_nothing ? (struct filter_options){ .start_off = true } :
					      *wanted;
	filters->match = settings->selection.filters.match;
	filters->demangle = settings->selection.filters.demangle;
	filters->lenient = settings->selection.filters.lenient;
	filters->may_change = settings->record.agent;
	// The runtime can skip what is deeper still. One level more shows that something was.
	if (max_stack)
		filters->depth = MIN(filters->depth ?: UINT32_MAX, max_stack + 1);
}

static struct error *check_kernel_events(const struct record_options *options)
{
	bool traces_calls = kernel_options_trace_calls(&options->kernel);

	if (options->attach.pid && (traces_calls || options->kernel.events.count))
		return error_hint(
			error_usage(
				"-k, -E and system calls cannot be recorded in a process that is already running"),
			"`%s calls -S %d` counts its system calls with probes", options->name,
			options->attach.pid);
	return traces_calls ? feature_check("kernel") : NULL;
}

struct error *record_operands(struct settings *settings, const char *directory,
			      const struct filter_options *filters, int *status)
{
	TRY(check_combination(settings));
	if (!filters->rules.count)
		keep_captures(settings);

	struct record_options options = settings->record;

	options.command = settings->operands.items;
	options.directory = directory;
	options.force |= options.nested_library_calls;
	options.source_lines = settings->selection.source_lines;
	options.symbol_directory = settings->selection.symbol_directory;
	choose_filters(settings, filters, &options.filters);
	choose_kernel_events(settings, &options.kernel);
	TRY(check_kernel_events(&options));
	// The terminal is the program's, and then the shell's.
	settings->no_pager |= options.keep_pid;

	_cleanup_(delivery_deinit) struct delivery delivery = {};
	struct record_result result;
	int script_status = 0;

	TRY(delivery_begin(&delivery, settings, &options));
	if (settings->script && !command_is(settings, FOR_SCRIPT))
		TRY(record_with_script(settings, &options, &result, &script_status));
	else
		TRY(record(&options, &result));
	delivery_finish(&delivery, &result);
	*status = script_status ?: exit_status(settings->persona, &result);
	return NULL;
}
