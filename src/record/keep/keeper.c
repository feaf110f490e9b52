#include "record/keep/keeper.h"

#include "record/directory.h"
#include "record/keep/snapshots.h"
#include "record/keep/summary_file.h"
#include "record/record.h"
#include "trace/bounds.h"

struct keeper {
	const struct record_options *options;
	struct trace_observer given, own;
	struct home home;
	struct snapshots *snapshots; // or NULL
	struct summary_file *summary; // or NULL
};

static struct error *check(const struct record_options *options)
{
	const struct keeping_options *keeping = &options->keeping;
	int ways = !!keeping->ring_size + !!keeping->max_size + keeping->summary;
	const struct value_options *values = &options->values;

	if (ways > 1)
		return error_hint(
			error_usage("--ring, --max-size and --summary cannot go together"),
			"choose one");
	if (ways && !options->directory)
		return error_hint(
			error_usage(
				"--ring, --max-size and --summary need a trace on this machine"),
			"use them with record");
	if (keeping->max_snapshots && !keeping->ring_size)
		return error_hint(error_usage("--max-snapshots has no use without --ring"),
				  "add --ring 64M");
	if (keeping->summary && (values->known || options->compress))
		return error_hint(error_usage("a summary has no events, so it has no use for %s",
					      values->known ? "-a" : "--compress"),
				  "leave it out");
	array_for_each(rule, &values->rules) {
		if (keeping->summary && !rule->only_captures && rule->option != OPTION_SIGNAL)
			return error_hint(
				error_usage("a summary has no events, so it has no use for -%c",
					    rule->option),
				"leave it out, or keep the newest events with --ring");
	}
	return NULL;
}

// A mistake in the filters is left for the source to report.
static bool asks_for_snapshots(const struct filter_options *options)
{
	_cleanup_filters_ struct filters filters;

	error_free(filters_init(&filters, options));
	return filters.actions & ACTION_SNAPSHOT;
}

struct error *keeper_create(struct record_options *options, struct keeper **ret)
{
	TRY(check(options));
	if (!options->keeping.ring_size && asks_for_snapshots(&options->filters))
		return error_hint(
			error_usage("the action 'snapshot' saves a ring, and there is none"),
			"record with --ring 64M");

	struct keeper *keeper = xcalloc(1, sizeof(*keeper));

	keeper->options = options;
	keeper->given = options->observer;
	keeper->own.next = &keeper->given;
	options->observer = (struct trace_observer){ .next = &keeper->own };
	*ret = options->keeper = keeper;
	return NULL;
}

bool keeper_free(struct keeper *keeper)
{
	bool is_whole = (!keeper->snapshots || snapshots_free(keeper->snapshots)) &&
			(!keeper->summary || summary_file_free(keeper->summary));

	home_deinit(&keeper->home);
	free(keeper);
	return is_whole;
}

static struct error *create_bounded_writer(struct keeper *keeper, struct trace_writer **ret)
{
	const struct record_options *options = keeper->options;
	const struct keeping_options *keeping = &options->keeping;
	bool has_files = !keeping->ring_size && !keeping->summary;

	if (!has_files || keeping->max_size)
		TRY(home_open(&keeper->home, options->directory, directory_owner()));
	TRY(trace_writer_create(has_files ? options->directory : NULL, options->compress, ret));
	if (keeping->max_size) {
		trace_writer_keep_on_disk(*ret, keeping->max_size, &keeper->home);
	} else if (keeping->ring_size) {
		trace_writer_keep_in_memory(*ret, keeping->ring_size);
		keeper->snapshots = snapshots_create(*ret, &keeper->home, options);
	} else if (keeping->summary) {
		trace_writer_keep_nothing(*ret);
		TRY(summary_file_create(*ret, &keeper->home, &keeper->summary));
	} else if (keeping->reuses_streams && !options->directory) {
		trace_writer_keep_nothing(*ret);
	}
	return NULL;
}

struct error *keeper_create_writer(struct keeper *keeper, struct trace_writer **ret)
{
	const struct record_options *options = keeper->options;

	if (options->sink)
		return trace_writer_create_for_sink(options->sink, options->compress, ret);
	if (options->directory)
		TRY(directory_prepare(options->directory));
	TRY(create_bounded_writer(keeper, ret));
	if (options->directory)
		directory_hand_over(options->directory);
	return NULL;
}

void keeper_set_source(struct keeper *keeper, struct event_source source)
{
	if (keeper->snapshots)
		keeper->own = snapshots_observer(keeper->snapshots, source);
	if (keeper->summary)
		keeper->own = summary_file_observer(keeper->summary);
	keeper->own.next = &keeper->given;
}
