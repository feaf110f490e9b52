#include "cli/census.h"

#include <sys/wait.h>

#include "analysis/census.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/analysis.h"
#include "cli/recording.h"
#include "record/interpreters.h"
#include "view/flow_events.h"

struct watcher {
	const struct settings *settings;
	struct tally_subject subject;
	struct census census;
	struct event_flow flow;
	struct output out;
	uint64_t interval, started, last_table;
	unsigned tables;
	bool is_empty;
};

static void watcher_deinit(struct watcher *watcher)
{
	census_deinit(&watcher->census);
	event_flow_deinit(&watcher->flow);
}

static void watcher_init(struct watcher *watcher, const struct settings *settings,
			 uint64_t interval)
{
	const struct probe_request *request = &settings->probe;
	bool only_syscalls = request->syscalls &&
			     (!request->language || text_equal(request->language, "none"));

	*watcher = (struct watcher){
		settings,
		{ request->mode },
		.census = { request->mode, !only_syscalls, request->syscalls },
		.flow = { settings->tally.format, request->class_prefix, request->method_prefix,
			  .out = &watcher->out },
		.interval = interval,
		.is_empty = true,
	};
}

static void name_subject(struct watcher *watcher, const struct catalog *catalog, pid_t pid)
{
	const struct interpreter *interpreter = NULL;

	error_free(interpreter_named(catalog_text(catalog, "language") ?: "c", &interpreter));
	if (interpreter && watcher->subject.mode == MODE_OBJECTS && !interpreter->has_objects)
		interpreter = NULL;
	watcher->subject.pid = pid;
	watcher->subject.language = interpreter		    ? interpreter->name :
				    watcher->census.methods ? "c" :
							      "none";
}

static void print_table(struct watcher *watcher, uint64_t span)
{
	struct tally tally = {};

	census_read(&watcher->census, &tally);
	watcher->is_empty &= !tally.count;
	print_tally(&watcher->subject, &tally, &watcher->settings->tally, ++watcher->tables, span,
		    &watcher->out);
	array_free(&tally);
}

static void on_begin(void *context, const struct catalog *catalog, pid_t pid)
{
	struct watcher *watcher = context;
	enum probe_format format = watcher->settings->tally.format;

	watcher->started = watcher->last_table = watcher->flow.start = clock_now(CLOCK_MONOTONIC);
	name_subject(watcher, catalog, pid);
	announce_tracing(&watcher->subject, format, &watcher->out);
	if (watcher->subject.mode == MODE_FLOW)
		flow_print_heading(format, &watcher->out);
	output_flush(&watcher->out);
}

static void on_events(void *context, const struct catalog *catalog, uint32_t stream,
		      const struct event *events, size_t count)
{
	struct watcher *watcher = context;

	if (watcher->subject.mode == MODE_FLOW)
		event_flow_see(&watcher->flow, catalog, stream, events, count);
	else
		census_see(&watcher->census, catalog, stream, events, count);
}

static void on_end_of_stream(void *context, const struct catalog *catalog, uint32_t stream)
{
	census_end_stream(&((struct watcher *)context)->census, stream);
}

static void print_news(struct watcher *watcher, uint64_t time, bool is_last)
{
	if (watcher->subject.mode == MODE_FLOW) {
		event_flow_print(&watcher->flow, is_last ? UINT64_MAX : time);
	} else {
		print_table(watcher, time - watcher->last_table);
		watcher->last_table = time;
	}
	output_flush(&watcher->out);
}

static bool on_tick(void *context, const struct catalog *catalog, uint64_t time)
{
	struct watcher *watcher = context;
	bool is_due = watcher->interval &&
		      time >= watcher->started + (watcher->tables + 1) * watcher->interval;

	if (is_due && !watcher->settings->tally.repeats)
		return false;
	if (is_due || watcher->subject.mode == MODE_FLOW)
		print_news(watcher, time, false);
	return !watcher->out.failure;
}

static void on_finish(void *context, const struct catalog *catalog)
{
	print_news(context, clock_now(CLOCK_MONOTONIC), true);
}

static void choose_what_is_recorded(struct settings *settings, const struct watcher *watcher)
{
	struct record_options *record = &settings->record;
	enum probe_mode mode = settings->probe.mode;

	record->language.name = watcher->census.methods ? settings->probe.language : "none";
	record->language.allocations = record->language.only_allocations = mode == MODE_OBJECTS;
	record->kernel.syscalls = watcher->census.syscalls;
	record->force |= !watcher->census.methods;
	settings->selection.filters.no_libcall |= !watcher->census.methods || mode == MODE_OBJECTS;
	record->nested_library_calls &= !settings->selection.filters.no_libcall;
	if (mode == MODE_FLOW)
		array_push(&record->values.rules, (struct rule_text){ 'W', "cpu" });
}

struct error *census_of_recording(struct settings *settings, uint64_t interval, int *status)
{
	_cleanup_(watcher_deinit) struct watcher watcher;
	int ending;

	watcher_init(&watcher, settings, interval);
	choose_what_is_recorded(settings, &watcher);
	settings->record.observer = (struct trace_observer){ on_events,
							     &watcher,
							     .begin = on_begin,
							     .tick = on_tick,
							     .end_stream = on_end_of_stream,
							     .finish = on_finish };
	TRY(open_destination(settings, NULL, &watcher.out));

	struct error *err = record_operands(settings, NULL, &settings->selection.filters, status);

	err = error_first(err, close_output(&watcher.out));
	// The program is not left behind once its table is out, or our reader has gone.
	if (!settings->record.attach.pid && watcher.subject.pid &&
	    waitpid(watcher.subject.pid, &ending, 0) > 0)
		*status = WIFSIGNALED(ending) ? 128 + WTERMSIG(ending) : WEXITSTATUS(ending);
	return err;
}

static void warn_if_empty(const struct watcher *watcher, const struct selection *selection)
{
	if (!watcher->is_empty || selection->is_filtered)
		return;
	if (watcher->subject.mode == MODE_OBJECTS) {
		log_warning("%s has no allocations", selection->trace->path);
		log_detail("record them with --allocs");
	} else if (!watcher->census.methods) {
		log_warning("%s has no system calls", selection->trace->path);
		log_detail("record them with --syscalls");
	}
}

struct error *census_of_trace(struct settings *settings)
{
	_cleanup_selection_ struct selection selection = {};
	_cleanup_(watcher_deinit) struct watcher watcher;

	watcher_init(&watcher, settings, 0);
	settings->selection.notes.outer_points = true;
	settings->selection.kernel.full = watcher.census.syscalls;
	TRY(selection_init(&selection, settings->directory, &settings->selection));
	TRY(open_destination(settings, selection.trace, &watcher.out));

	const struct catalog *catalog = &selection.trace->catalog;
	double seconds = strtod(catalog_text(catalog, "elapsed") ?: "0", NULL);

	name_subject(&watcher, catalog, catalog->streams.count ? catalog->streams.items->pid : 0);
	if (watcher.subject.mode == MODE_FLOW) {
		flow_print_heading(settings->tally.format, &watcher.out);
		event_flow_print_trace(&watcher.flow, &selection);
	} else {
		census_take_trace(&watcher.census, &selection);
		print_table(&watcher, seconds > 0 && seconds < UINT32_MAX ?
					      (uint64_t)(seconds * NS_PER_SECOND) :
					      0);
		warn_if_empty(&watcher, &selection);
	}
	return finish_analysis(NULL, &selection, NULL, &watcher.out);
}
