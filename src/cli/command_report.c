#include "cli/analysis.h"
#include "cli/commands.h"

static struct error *check_combination(const struct settings *settings)
{
	const struct report_options *options = &settings->report;

	if (options->has_gate &&
	    (!settings->diff_directory || options->subject != REPORT_FUNCTIONS))
		return error_hint(error_usage("--fail-above compares the functions of two traces"),
				  settings->diff_directory ? "leave out --task or --threads" :
							     "add --diff DIR");
	if (settings->has_fail_floor && !options->has_gate)
		return error_hint(error_usage("--fail-floor has no use without --fail-above"),
				  "add --fail-above 10%%");
	if (options->histogram && (options->subject != REPORT_FUNCTIONS || options->average ||
				   options->fields || options->sort || settings->diff_directory))
		return error_hint(
			error_usage("--histogram takes the place of the table"),
			"leave out -f, -s, --diff, --task, --threads, --avg-total and --avg-self");
	if (settings->persona->lenient)
		return NULL;
	if (options->subject != REPORT_FUNCTIONS && (settings->diff_directory || options->average))
		return error_hint(
			error_usage(
				"--diff, --avg-total and --avg-self are about functions, not threads"),
			"leave out --task or --threads; --tid picks a thread's functions");
	if (options->sort_column >= 0 && !settings->diff_directory)
		return error_hint(error_usage("--sort-column has no use without --diff"),
				  "add --diff DIR, or sort with -s");
	if (settings->has_diff_policy && !settings->diff_directory)
		return error_hint(error_usage("--diff-policy has no use without --diff"),
				  "add --diff DIR");
	return NULL;
}

struct error *command_report(struct settings *settings, int *status)
{
	_cleanup_selection_ struct selection selection = {}, other = {};
	struct output out;

	settings->report.fields = settings->fields;
	if (settings->tasks)
		settings->report.subject = REPORT_TASKS;
	TRY(check_combination(settings));
	TRY(report_check(&settings->report));
	settings->selection.takes_summary = true;
	TRY(open_traces(settings, &selection, &other, status));
	TRY(open_destination(settings, selection.trace, &out));

	struct error *err =
		report(&selection, other.trace ? &other : NULL, &settings->report, &out);

	return finish_analysis(err, &selection, &other, &out);
}
