#include "analysis/selection.h"

#include <inttypes.h>

#include "analysis/fleet.h"
#include "analysis/late_sources.h"
#include "analysis/outside_symbols.h"
#include "analysis/summary.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/text.h"
#include "trace/cursor.h"

static void select_streams(struct selection *selection, const struct selection_options *options)
{
	const struct catalog *catalog = &selection->trace->catalog;

	selection->streams = xcalloc(catalog->streams.count, sizeof(bool));
	memset(selection->streams, !options->tids.count, catalog->streams.count);
	array_for_each(tid, &options->tids) {
		bool found = false;

		for (size_t i = 0; i < catalog->streams.count; i++) {
			if (catalog->streams.items[i].tid == *tid)
				found = selection->streams[i] = true;
		}
		if (!found && !options->quiet) {
			log_warning("--tid %" PRId32 " matches no thread of %s", *tid,
				    selection->trace->path);
			log_detail("`report --task` lists the threads");
		}
	}
}

static int compare_times(const void *a, const void *b)
{
	return compare_values(((const struct event *)a)->time, ((const struct event *)b)->time);
}

// A trigger in one thread switches tracing for all of them, so a first pass finds when.
static void find_switches(struct selection *selection)
{
	struct sieve_rules *rules = &selection->rules;
	struct events marks = {};
	struct event batch[512];

	rules->only_switches = true;
	progress_begin("finding triggers", selection->trace->events_size);
	for (size_t stream = 0; stream < rules->catalog->streams.count; stream++) {
		struct stream_cursor cursor;
		struct sieve sieve;

		stream_cursor_init(&cursor, selection->trace, stream, 0);
		cursor.chunk.gives_notes = selection->filters.actions & ACTION_CONDITION;
		sieve_init(&sieve, rules);
		for (size_t count; !sieve.ended &&
				   (count = stream_cursor_read(&cursor, batch, ARRAY_SIZE(batch)));)
			sieve_process(&sieve, batch, count, &marks);
		sieve_deinit(&sieve);
		stream_cursor_deinit(&cursor);
	}
	progress_end();
	rules->only_switches = false;

	array_sort(&marks, compare_times); // glibc's keeps the order of equal times
	array_for_each(mark, &marks) {
		if (mark->kind == EVENT_FINISH)
			rules->stop = MIN(rules->stop, mark->time);
		else
			array_push(&rules->switches, *mark);
	}
	array_free(&marks);
}

static struct error *read_overheads(struct selection *selection)
{
	const struct catalog *catalog = &selection->trace->catalog;
	struct overhead *overheads = selection->rules.overheads;

	overheads[0].whole = (uint32_t)catalog_number(catalog, "call_cost");
	overheads[0].inside = (uint32_t)catalog_number(catalog, "call_cost_inside");
	overheads[1].whole = (uint32_t)catalog_number(catalog, "paired_call_cost");
	overheads[1].inside = (uint32_t)catalog_number(catalog, "paired_call_cost_inside");
	if (!overheads[0].whole && selection->trace->chunk_count)
		return error_hint(error_new("%s does not say what tracing a call cost",
					    selection->trace->path),
				  "leave out --compensate, or record again");
	selection->rules.compensate = true;
	return NULL;
}

// Adds the color and backtrace triggers that were given to record.
static void add_recorded_triggers(struct selection *selection)
{
	const struct catalog *catalog = &selection->trace->catalog;

	array_for_each(property, &catalog->properties) {
		char *end;

		if (!text_equal(property->key, "decoration"))
			continue;

		uint64_t function = strtoull(property->value, &end, 10);
		uint64_t color = strtoull(end, &end, 10), backtrace = strtoull(end, NULL, 10);

		if (function >= selection->rules.treatments.count || color > COLOR_GRAY)
			continue;

		struct treatment *treatment = &selection->rules.treatments.items[function];

		treatment->color = treatment->color ?: color;
		treatment->action.flags |= backtrace ? ACTION_BACKTRACE : 0;
		selection->sieved |= backtrace;
	}
}

static struct error *complete_catalog(struct selection *selection,
				      const struct selection_options *options)
{
	_cleanup_(outside_symbols_deinit) struct outside_symbols outside;

	TRY(outside_symbols_init(&outside, options->symbol_directory));
	outside_symbols_name_catalog(&outside, &selection->trace->catalog);
	if (options->source_lines || selection->filters.locations.count)
		find_late_sources(&selection->trace->catalog);
	return NULL;
}

// Returns whether any call is left out or added.
static bool choose_kernel_calls(struct selection *selection,
				const struct selection_options *options)
{
	struct kernel_view view = options->kernel;
	struct trace *trace = selection->trace;

	if (view.is_asked_for && !options->quiet &&
	    !catalog_text(&trace->catalog, "kernel_calls")) {
		log_warning("%s has no kernel functions", trace->path);
		log_detail("they are recorded with -k or --syscalls");
	}
	view.no_sched |= options->notes.no_points;

	bool changes_calls = kernel_rules_init(&selection->rules.kernel, view,
					       options->notes.outer_points &&
						       !options->notes.no_points && !options->grows,
					       &trace->catalog);

	// Its step has to follow every call from the start, should the kernel's come later.
	selection->rules.kernel.is_active |= options->grows;
	// A summary has no events to leave out, so its tree has to be filtered.
	for (size_t i = 0; selection->summary && i < trace->catalog.functions.count; i++)
		selection->is_filtered |=
			kernel_view_hides(&view, &trace->catalog.functions.items[i]);
	return changes_calls;
}

static struct error *read_summary(struct selection *selection,
				  const struct selection_options *options)
{
	if (!catalog_text(&selection->trace->catalog, "summary") &&
	    !selection->trace->summary.count)
		return NULL;
	if (!options->takes_summary)
		return error_hint(
			error_hint(error_create(ERROR_NO_DATA,
						"%s is a summary, and this view needs events",
						selection->trace->path),
				   "report, graph, info and `dump --format=svg` work on it"),
			"to keep the newest events, record with --ring or --max-size");
	selection->summary = xcalloc(1, sizeof(*selection->summary));
	TRY(summary_read(selection->trace, selection->summary));
	return summary_check_selection(selection, options);
}

// Functions of one name share their numbers, which are partial if any one's are.
static void mark_partial_namesakes(struct selection *selection)
{
	struct catalog *catalog = &selection->trace->catalog;

	if (!catalog_text(catalog, "partial") && !selection->fleet)
		return;

	_cleanup_free_ uint32_t *namesakes = selection_namesakes(selection);

	for (size_t id = 1; id < catalog->functions.count; id++)
		catalog->functions.items[namesakes[id]].is_partial |=
			namesakes[id] && catalog->functions.items[id].is_partial;
}

void selection_grow(struct selection *selection)
{
	const struct selection_options *options = selection->options;
	struct trace *trace = selection->trace;
	const struct catalog *catalog = &trace->catalog;
	bool has_new_functions = catalog->functions.count != selection->texts.count;

	if (has_new_functions || catalog->types.count != selection->type_count) {
		array_extend(&selection->texts, catalog->functions.count);
		kernel_rules_deinit(&selection->rules.kernel);
		selection->sieved |= choose_kernel_calls(selection, options);
		sieve_rules_update(&selection->rules);
	}
	if (options->cosmetic &&
	    (has_new_functions || catalog->properties.count != selection->property_count))
		add_recorded_triggers(selection);
	selection->type_count = catalog->types.count;
	selection->property_count = catalog->properties.count;
	free(selection->streams);
	select_streams(selection, options);
	if (trace->origin == UINT64_MAX && catalog_text(catalog, "origin")) {
		trace->origin = catalog_number(catalog, "origin");
		selection->rules.stop = UINT64_MAX;
		sieve_rules_set_origin(&selection->rules, trace->origin);
	}
}

// Once the trace and the filters are there: works out what is to be shown.
static struct error *prepare_rules(struct selection *selection,
				   const struct selection_options *options)
{
	const struct catalog *catalog = &selection->trace->catalog;
	uint32_t actions = selection->filters.actions;

	// uftrace applies the -t of a recording again in each view.
	if (!options->has_threshold && !options->filters.start.set && !options->filters.stop.set)
		selection->filters.options.threshold =
			options->filters.threshold ?:
				catalog_number(&selection->trace->catalog, "time_filter");
	sieve_rules_init(&selection->rules, catalog, &selection->filters);
	selection->is_filtered = filters_drop_calls(&selection->filters) || options->kernel.only ||
				 selection->filters.selects_in_kernel;
	selection->sieved = choose_kernel_calls(selection, options);
	array_extend(&selection->texts, catalog->functions.count);
	mark_partial_namesakes(selection);
	selection->sieved |= selection->is_filtered || options->compensate ||
			     (options->cosmetic && (actions & ACTION_BACKTRACE));
	select_streams(selection, options);

	sieve_rules_update(&selection->rules);
	sieve_rules_set_origin(&selection->rules, selection->trace->origin);
	selection->time_zero = options->kernel.full ? selection->trace->earliest :
						      selection->trace->origin;
	selection->rules.backtraces = options->cosmetic;
	if (!options->quiet)
		sieve_rules_warn_unmatched(&selection->rules);
	if (options->cosmetic)
		add_recorded_triggers(selection);
	if ((actions & ACTIONS_SWITCHING) && catalog->streams.count > 1)
		find_switches(selection);
	return options->compensate ? read_overheads(selection) : NULL;
}

struct error *selection_init(struct selection *selection, const char *path,
			     const struct selection_options *options)
{
	*selection = (struct selection){ .notes = options->notes,
					 .source_lines = options->source_lines,
					 .library_names = options->library_names };
	TRY(filters_init(&selection->filters, &options->filters));
	selection->options = options->grows ? options : NULL;
	if (path)
		TRY(trace_open_for(path,
				   !options->takes_summary ||
					   (selection->filters.actions & ACTION_CONDITION),
				   &selection->trace));
	else
		selection->trace = trace_create_empty("");
	TRY(complete_catalog(selection, options));
	TRY(read_summary(selection, options));
	if (options->more_trace_count)
		TRY(fleet_gather(selection->trace, options, &selection->fleet));
	if (!options->notes.no_points && !options->grows)
		messages_load(&selection->messages, selection->trace);
	return prepare_rules(selection, options);
}

void selection_deinit(struct selection *selection)
{
	array_for_each(texts, &selection->texts) {
		free(texts->name);
		free(texts->marked_name);
		free(texts->source);
		free(texts->label);
	}
	array_free(&selection->texts);
	if (selection->fleet)
		fleet_free(selection->fleet);
	if (selection->summary)
		summary_deinit(selection->summary);
	free(selection->summary);
	free(selection->streams);
	messages_deinit(&selection->messages);
	sieve_rules_deinit(&selection->rules);
	filters_deinit(&selection->filters);
	trace_close_pointer(&selection->trace);
}

uint64_t selection_bytes(const struct selection *selection)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < selection->trace->catalog.streams.count; i++)
		bytes += selection->streams[i] ? selection->trace->extents[i].bytes : 0;
	return bytes;
}
