#include "base/text.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/recording.h"
#include "cli/streaming.h"
#include "record/directory.h"
#include "record/program.h"

// Filters are applied while recording, which is cheaper, unless replay needs what they leave out:
// the callers for a backtrace, or the times around a range.
// With no selection to open, the calls are printed as they happen.
static struct error *record_and_open(struct settings *settings, const char *directory,
				     struct selection *selection, int *status)
{
	struct selection_options late = settings->selection;
	struct filter_options early = late.filters;
	_cleanup_filters_ struct filters filters;

	TRY(filters_init(&filters, &early));

	struct filter_options none = { .demangle = early.demangle, .match = early.match };

	if ((filters.actions & ACTION_BACKTRACE) || early.start.set || early.stop.set)
		early = none;
	else
		late.filters = none;
	late.cosmetic = true;
	// The recorder has said what it could not get, and --no-event was for its default events.
	late.kernel.is_asked_for = late.kernel.no_sched = false;
	late.notes.no_points &= !settings->record.kernel.events.count &&
				!settings->persona->lenient;
	if (!selection)
		return stream_live(settings, &early, late, status);
	TRY(record_operands(settings, directory, &early, status));
	return selection_init(selection, directory, &late);
}

static struct error *show(struct settings *settings, struct selection *selection,
			  struct output *out)
{
	if (settings->live_report) {
		output_string(out, "#\n# uftrace report\n#\n");
		TRY(report(selection, NULL, &settings->report, out));
		output_string(out, "\n#\n# uftrace replay\n#\n");
	}
	return replay(selection, &settings->replay, out);
}

// With no command named, a mistyped one is taken for the program.
static struct error *suggest_command(const struct settings *settings, struct error *err)
{
	if (!err || settings->command || !settings->operands.count ||
	    program_exists(settings->operands.items[0]))
		return err;

	if (text_equal(settings->operands.items[0], "help"))
		return error_hint(err, "or for help, write: %s [COMMAND] -h",
				  settings->persona->name);

	struct suggestions suggestions = { .word = settings->operands.items[0] };

	for (const struct command *command = commands; command->name; command++)
		suggestions_offer(&suggestions, command->name);

	_cleanup_free_ char *near = suggestions_finish(&suggestions);

	return near ? error_hint(err, "or did you mean the command %s?", near) : err;
}

static struct error *check_combination(const struct settings *settings)
{
	if (settings->persona->lenient)
		return NULL;
	if (!settings->live_report && (settings->report.sort || settings->report.average))
		return error_hint(
			error_usage(
				"live has no use for -s, --avg-total or --avg-self without --report"),
			"add --report");
	if (settings->directory && !settings->record_first)
		return error_hint(error_usage("live keeps no trace, so it has no use for -d"),
				  "add --record to keep the trace there");
	return NULL;
}

static struct error *record_and_show(struct settings *settings, int *status)
{
	const char *parent = getenv("TMPDIR") ?: "";
	_cleanup_free_ char *scratch =
		xasprintf("%s/callsight-live-XXXXXX", *parent ? parent : "/tmp");
	_cleanup_selection_ struct selection selection = {};
	bool keep = settings->record_first;
	struct output out;

	if (!keep && !mkdtemp(scratch))
		return error_hint(error_errno("cannot create %s", scratch),
				  "set TMPDIR to a directory that you can write to");

	struct error *err = record_and_open(settings, keep ? settings_directory(settings) : scratch,
					    &selection, status);

	err = suggest_command(settings, err);
	// The files are open by now, so nothing is left behind however the replay ends.
	TRY(error_first(err, keep ? NULL : directory_remove(scratch)));
	if (settings->record_nothing)
		return NULL;
	TRY(open_destination(settings, selection.trace, &out));
	err = show(settings, &selection, &out);
	return error_first(err, close_output(&out));
}

struct error *command_live(struct settings *settings, int *status)
{
	// These leave nothing here to replay.
	if (settings->lists_events || settings->agent_pid || settings->net.host)
		return command_record(settings, status);
	TRY(check_combination(settings));
	settings->replay.fields = settings->fields;
	TRY(replay_check(&settings->replay));
	TRY(report_check(&settings->report));
	if (settings->streams)
		return suggest_command(settings, record_and_open(settings, NULL, NULL, status));
	return record_and_show(settings, status);
}
