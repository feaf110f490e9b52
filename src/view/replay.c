#include "view/replay.h"

#include <inttypes.h>

#include "analysis/excerpt.h"
#include "analysis/fold.h"
#include "analysis/lookup.h"
#include "base/progress.h"
#include "base/units.h"
#include "trace/value_text.h"
#include "view/format.h"
#include "view/replay_fields.h"
#include "view/replay_text.h"

// So many lines are written at once at the start, for a pager to show.
enum { FIRST_LINES = 200 };
// As calls happen, an entry waits so long for an exit to share its line with.
#define LONGEST_WAIT (30 * NS_PER_MS)

// A call that was still open when its stream ended.
struct remnant {
	uint32_t function;
	size_t depth;
};

struct thread_view {
	uint32_t column; // plus one, once it has a line
	ARRAY(struct remnant) unfinished; // closed unseen since its last line
};

struct replay_printer {
	struct selection *selection;
	const struct catalog *catalog;
	const struct replay_options *options;
	struct output *out;
	struct line_columns columns;
	struct line_texts texts;
	ARRAY(struct thread_view) threads; // by stream
	uint32_t column_count;
	uint32_t last_stream;
	uint64_t lines;
	// An entry waits for the next event, in case that is its exit.
	bool waiting;
	struct line waiting_line;
	size_t waiting_level;
	uint64_t stalled_lines, stalled_since; // when that entry was first left waiting
	struct fold *fold; // or NULL
};

static void change_stream(struct replay_printer *printer, uint32_t stream)
{
	const struct stream *streams = printer->catalog->streams.items;
	struct thread_view *thread = &printer->threads.items[stream];
	bool first = printer->last_stream == UINT32_MAX;
	bool same_thread = !first && streams[stream].tid == streams[printer->last_stream].tid;

	if (printer->options->task_newline && !first && !same_thread)
		line_columns_print_blank(&printer->columns, printer->out);
	if (!thread->column)
		thread->column = same_thread ? printer->threads.items[printer->last_stream].column :
					       ++printer->column_count;
	printer->last_stream = stream;
}

static inline void print_line(struct replay_printer *printer, const struct line *line, size_t level,
			      struct text text)
{
	struct output *out = printer->out;

	if (unlikely(line->stream != printer->last_stream))
		change_stream(printer, line->stream);
	if (unlikely(printer->options->column_view))
		level += (printer->threads.items[line->stream].column - 1UL) *
			 printer->options->column_offset;

	char *at = line_columns_format(&printer->columns, line,
				       output_reserve(out, LINE_PREFIX_BYTES + 3 * SHORT_TEXT));

	if (likely(level <= SHORT_TEXT && text.length <= SHORT_TEXT)) {
		memset(at, ' ', SHORT_TEXT);
		memset(at + SHORT_TEXT, ' ', SHORT_TEXT);
		memcpy(at + 2 * level, text.bytes, SHORT_TEXT);
		output_commit(out, at + 2 * level + text.length);
	} else {
		output_commit(out, at);
		output_repeat(out, ' ', 2 * level);
		output_bytes(out, text.bytes, text.length);
	}
	if (unlikely(++printer->lines == FIRST_LINES))
		output_flush(out);
}

// `result` may be NULL.
static inline void print_call(struct replay_printer *printer, const struct line *line, size_t level,
			      enum line_kind kind, const struct event *result)
{
	print_line(printer, line, level, line_text(&printer->texts, line->function, kind, result));
}

// Takes over `comment`.
static void print_comment(struct replay_printer *printer, const struct line *line, size_t level,
			  char *comment)
{
	struct text text = text_from(xasprintf("/* %s */\n", comment));

	print_line(printer, line, level, text);
	free(text.bytes);
	free(comment);
}

static void print_waiting_entry(struct replay_printer *printer)
{
	if (printer->waiting)
		print_call(printer, &printer->waiting_line, printer->waiting_level, LINE_OPEN,
			   NULL);
	printer->waiting = false;
}

static size_t level_of(const struct replay_printer *printer, const struct step *step)
{
	return line_level(step, printer->options->nest_fibers);
}

static void print_exit(struct replay_printer *printer, const struct step *step)
{
	uint64_t duration = step->event->time - step->call->start + call_age(step->call);

	if (printer->waiting && printer->waiting_line.stream == step->stream &&
	    !printer->options->no_merge && step->call->kind == EVENT_ENTRY &&
	    printer->waiting_level == level_of(printer, step)) {
		printer->waiting = false;
		printer->waiting_line.duration = duration;
		printer->waiting_line.has_duration = true;
		print_call(printer, &printer->waiting_line, printer->waiting_level, LINE_LEAF,
			   step->note);
		return;
	}

	struct line line = {
		.time = step->event->time,
		.duration = duration,
		.has_duration = duration || step->call->kind != EVENT_INHERIT,
		.stream = step->stream,
		.function = step->call->function,
	};

	print_waiting_entry(printer);
	print_call(printer, &line, level_of(printer, step), LINE_CLOSE, step->note);
}

static char *describe_point(const struct replay_printer *printer, const struct step *step)
{
	struct buffer text = {};

	line_texts_format_note(&printer->texts, step->note, &text);
	return (char *)text.items;
}

// A call site goes on the line of the entry that it follows.
static bool takes_callsite(struct replay_printer *printer, const struct step *step)
{
	struct values point = step_values(printer->selection, step);

	if (!point_is_callsite(point) || printer->options->no_callsite)
		return point_is_callsite(point);
	if (!printer->waiting || printer->waiting_line.stream != step->stream)
		return false;
	line_texts_set_callsite(&printer->texts, point);
	return true;
}

// Everything but a call's entry and exit.
static void print_rare(struct replay_printer *printer, const struct step *step)
{
	const struct event *event = step->event;
	struct line line = { .time = event->time, .stream = step->stream };
	bool is_fiber = step->call && step->call->kind == EVENT_ATTACH;

	if (event->kind == EVENT_POINT && takes_callsite(printer, step))
		return;
	print_waiting_entry(printer);
	if (event->kind == EVENT_CALLER) {
		line.is_backtrace = true;
		line.function = event->function;
		print_comment(printer, &line, 0,
			      xasprintf("[%2" PRIu64 "] %s", event->value,
					selection_name(printer->selection, event->function)));
	} else if (event->kind == EVENT_POINT) {
		bool is_message = point_is_message(step_values(printer->selection, step));

		line.is_point = true;
		print_comment(printer, &line, is_message ? 0 : level_of(printer, step),
			      describe_point(printer, step));
	} else if (step_is_mark(step, printer->options->nest_fibers)) {
		print_comment(printer, &line, 0, mark_text(step));
	} else if (step->call && !is_fiber &&
		   printer->catalog->functions.items[step->call->function].kind !=
			   FUNCTION_SCHEDULE &&
		   (event->kind == EVENT_CUT || event->kind == EVENT_LEAVE)) {
		array_push(&printer->threads.items[step->stream].unfinished,
			   (struct remnant){ step->call->function, level_of(printer, step) });
	}
}

static inline void print_step(struct replay_printer *printer, const struct step *step)
{
	uint32_t kind = step->event->kind;

	if (unlikely(kind != EVENT_ENTRY && kind != EVENT_EXIT && !opens_enclosing_call(step)) ||
	    unlikely(step->call->kind == EVENT_ATTACH)) {
		print_rare(printer, step);
		return;
	}
	printer->threads.items[step->stream].unfinished.count = 0;
	if (kind == EVENT_EXIT) {
		print_exit(printer, step);
		return;
	}
	print_waiting_entry(printer);
	if (unlikely(step->note))
		line_texts_format_note(&printer->texts, step->note, &printer->texts.arguments);
	printer->waiting = true;
	printer->waiting_level = level_of(printer, step);
	printer->waiting_line = (struct line){ .time = step->event->time,
					       .stream = step->stream,
					       .function = step->call->function };
}

static void print_flat(struct replay_printer *printer, const struct step *step)
{
	const struct event *event = step->event;
	const struct function *function =
		&printer->catalog->functions.items[step->call ? step->call->function : 0];

	if (event->kind == EVENT_POINT || function->kind == FUNCTION_SCHEDULE) {
		_cleanup_free_ char *text =
			step->call ?
				xstrdup(schedule_event_name(function, event_opens(event->kind))) :
				describe_point(printer, step);

		output_printf(printer->out, "[%" PRIu64 "] !!! %d: %s time (%" PRIu64 ")\n",
			      printer->lines++, printer->catalog->streams.items[step->stream].tid,
			      text, event->time);
		return;
	}
	if (!step->call || (event->kind != EVENT_ENTRY && event->kind != EVENT_EXIT &&
			    !opens_enclosing_call(step)))
		return;
	output_printf(printer->out, "[%" PRIu64 "] %s %d/%zu: ip (%s), time (%" PRIu64,
		      printer->lines++, event->kind == EVENT_EXIT ? "<==" : "==>",
		      printer->catalog->streams.items[step->stream].tid, level_of(printer, step),
		      selection_name(printer->selection, step->call->function), event->time);
	if (event->kind == EVENT_EXIT)
		output_printf(printer->out, ":%" PRIu64,
			      event->time - step->call->start + call_age(step->call));
	output_string(printer->out, ")\n");
}

static void print_folded(struct replay_printer *printer)
{
	struct step step;

	for (uint64_t repeats; printer->fold && fold_take(printer->fold, &step, &repeats);) {
		print_step(printer, &step);
		if (step.event->kind == EVENT_ENTRY)
			printer->texts.repeats = repeats;
	}
}

static inline void take_step(struct replay_printer *printer, const struct step *step)
{
	if (unlikely(printer->options->flat))
		print_flat(printer, step);
	else if (likely(!printer->fold))
		print_step(printer, step);
	else if (fold_add(printer->fold, step))
		print_folded(printer);
}

static void print_everything(struct replay_printer *printer)
{
	_cleanup_walk_ struct walk *walk = walk_create_with_notes(printer->selection);

	progress_begin("replaying", selection_bytes(printer->selection));
	for (struct step step; likely(!printer->out->failure) && walk_next(walk, &step);)
		take_step(printer, &step);
	progress_end();
	print_folded(printer);
	print_waiting_entry(printer);
}

static void print_slow_call(struct replay_printer *printer, const struct slow_call *call,
			    size_t rank)
{
	_cleanup_(excerpt_deinit) struct excerpt excerpt;
	char total[FORMAT_BYTES], start[FORMAT_BYTES];

	*format_timestamp(start, call->start) = 0;
	if (!printer->options->flat)
		print_comment(printer,
			      &(struct line){ .time = call->start,
					      .stream = call->stream,
					      .function = call->function },
			      0,
			      xasprintf("#%zu: %s, at %s", rank, duration_text(total, call->total),
					start + strspn(start, " ")));
	excerpt_init(&excerpt, printer->selection, call);
	for (struct step step; !printer->out->failure && excerpt_next(&excerpt, &step);)
		take_step(printer, &step);
	print_folded(printer);
	print_waiting_entry(printer);
}

// The calls of a thread that went on in another program are not listed: they ended with exec.
static void print_unfinished(struct replay_printer *printer)
{
	const struct stream *streams = printer->catalog->streams.items;
	_cleanup_map_ struct map latest_images = {};
	bool any = false;

	for (size_t i = 0; i < printer->catalog->streams.count; i++) {
		uintptr_t image = map_get(&latest_images, streams[i].pid);

		map_set(&latest_images, streams[i].pid, MAX(image, streams[i].image + 1UL));
	}
	for (size_t i = 0; i < printer->catalog->streams.count; i++) {
		if (!printer->threads.items[i].unfinished.count ||
		    map_get(&latest_images, streams[i].pid) != streams[i].image + 1UL)
			continue;
		if (!any)
			output_string(printer->out,
				      "\nuftrace stopped tracing with remaining functions\n"
				      "================================================\n");
		any = true;
		output_printf(printer->out, "task: %d\n", streams[i].tid);
		array_for_each(remnant, &printer->threads.items[i].unfinished)
			output_printf(printer->out, "[%zu] %s\n", remnant->depth,
				      selection_name(printer->selection, remnant->function));
		output_string(printer->out, "\n");
	}
}

static void printer_deinit(struct replay_printer *printer)
{
	array_for_each(thread, &printer->threads)
		array_free(&thread->unfinished);
	fold_free_pointer(&printer->fold);
	line_texts_deinit(&printer->texts);
	array_free(&printer->threads);
	line_columns_deinit(&printer->columns);
}

struct error *replay_check(const struct replay_options *options)
{
	uint32_t chosen;

	if (options->fold && options->flat)
		return error_hint(error_usage("--fold and --flat cannot go together"),
				  "leave one out");
	return line_columns_choose(options->fields, NULL, &chosen);
}

static struct error *find_slow_calls(struct selection *selection,
				     const struct replay_options *options, struct slow_calls *calls)
{
	uint32_t function;

	TRY(lookup_function(selection, options->function, &function));
	slow_calls_init(calls, selection, function, options->slowest);
	return calls->count ? NULL : lookup_no_calls(selection, options->function);
}

static void printer_init(struct replay_printer *printer, struct selection *selection,
			 const struct replay_options *options, struct output *out)
{
	uint32_t chosen = 0;

	*printer = (struct replay_printer){
		.selection = selection,
		.catalog = &selection->trace->catalog,
		.options = options,
		.out = out,
		.last_stream = UINT32_MAX,
		.fold = options->fold ? fold_create(selection) : NULL,
	};
	array_extend(&printer->threads, printer->catalog->streams.count);
	error_free(line_columns_choose(options->fields, &selection->filters.options, &chosen));
	line_texts_init(&printer->texts, selection, out->color, options->no_comment);
	line_columns_init(&printer->columns, selection, chosen, out->color);
	if (options->flat)
		output_string(out, "\n");
	else
		line_columns_print_heading(&printer->columns, out);
}

struct replay_printer *replay_begin(struct selection *selection,
				    const struct replay_options *options, struct output *out)
{
	struct replay_printer *printer = xcalloc(1, sizeof(*printer));

	printer_init(printer, selection, options, out);
	return printer;
}

void replay_continue(struct replay_printer *printer, struct walk *walk)
{
	array_extend(&printer->threads, printer->catalog->streams.count);
	line_texts_grow(&printer->texts);
	line_columns_grow(&printer->columns);
	for (struct step step; walk_next(walk, &step);)
		take_step(printer, &step);

	uint64_t now = clock_now(CLOCK_MONOTONIC);

	if (!printer->waiting || printer->stalled_lines != printer->lines + 1) {
		printer->stalled_lines = printer->waiting ? printer->lines + 1 : 0;
		printer->stalled_since = now;
	} else if (now - printer->stalled_since >= LONGEST_WAIT) {
		print_waiting_entry(printer);
	}
	output_flush(printer->out);
}

void replay_end(struct replay_printer *printer)
{
	print_waiting_entry(printer);
	print_unfinished(printer);
	printer_deinit(printer);
	free(printer);
}

struct error *replay(struct selection *selection, const struct replay_options *options,
		     struct output *out)
{
	_cleanup_(slow_calls_deinit) struct slow_calls slowest = {};

	TRY(replay_check(options));
	if (options->slowest)
		TRY(find_slow_calls(selection, options, &slowest));

	_cleanup_(printer_deinit) struct replay_printer printer;

	printer_init(&printer, selection, options, out);
	for (size_t i = 0; i < slowest.count && !out->failure; i++)
		print_slow_call(&printer, &slowest.items[i], i + 1);
	if (!options->slowest)
		print_everything(&printer);
	print_unfinished(&printer);
	return NULL;
}
