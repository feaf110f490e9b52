#include "view/replay.h"

#include <inttypes.h>

#include "analysis/walk.h"
#include "base/progress.h"
#include "trace/value_text.h"
#include "view/format.h"
#include "view/replay_fields.h"

enum {
	// Text up to this long is copied as a block of this size, which is quicker than a loop.
	SHORT_TEXT = 64,
	// So many lines are written at once at the start, for a pager to show.
	FIRST_LINES = 200,
};

static const char *const color_codes[] = {
	[COLOR_RED] = STYLE_RED,     [COLOR_GREEN] = STYLE_GREEN,  [COLOR_BLUE] = "\033[94m",
	[COLOR_YELLOW] = "\033[33m", [COLOR_MAGENTA] = "\033[35m", [COLOR_CYAN] = "\033[36m",
	[COLOR_BOLD] = "\033[1m",    [COLOR_GRAY] = STYLE_GRAY,
};

enum line_kind { LINE_OPEN, LINE_LEAF, LINE_CLOSE, LINE_KINDS };

// The text after the indentation, with at least SHORT_TEXT bytes that can be read.
struct text {
	char *bytes;
	uint32_t length;
	uint32_t name_end; // or the end of the closing brace: where values go
};

// A call that was still open when its stream ended.
struct remnant {
	uint32_t function;
	size_t depth;
};

struct thread_view {
	uint32_t column; // plus one, once it has a line
	ARRAY(struct remnant) unfinished; // closed unseen since its last line
};

struct printer {
	struct selection *selection;
	const struct catalog *catalog;
	const struct replay_options *options;
	struct output *out;
	struct line_columns columns;
	struct text (*texts)[LINE_KINDS]; // by function, made as needed
	struct thread_view *threads; // by stream
	uint32_t column_count;
	uint32_t last_stream;
	uint64_t lines;
	// An entry waits for the next event, in case that is its exit.
	bool waiting;
	struct line waiting_line;
	size_t waiting_level;
	struct buffer arguments; // of that entry
	struct buffer composed; // the text of a line with values
};

static struct text make_text(char *bytes)
{
	size_t length = strlen(bytes);

	bytes = xreallocarray(bytes, length + SHORT_TEXT, 1);
	memset(bytes + length, 0, SHORT_TEXT);
	return (struct text){ bytes, length };
}

static void make_texts(struct printer *printer, uint32_t function)
{
	const char *name = selection_name(printer->selection, function);
	enum color color = printer->out->color ?
				   printer->selection->rules.treatments.items[function].color :
				   COLOR_NONE;
	const char *on = color ? color_codes[color] : "", *off = color ? STYLE_RESET : "";
	const char *parentheses = *name && name[strlen(name) - 1] == ')' ? "" : "()";
	struct text *texts = printer->texts[function];

	texts[LINE_OPEN] = make_text(xasprintf("%s%s%s%s {\n", on, name, off, parentheses));
	texts[LINE_LEAF] = make_text(xasprintf("%s%s%s%s;\n", on, name, off, parentheses));
	if (printer->options->no_comment)
		texts[LINE_CLOSE] = make_text(xstrdup("}\n"));
	else if (printer->out->color)
		texts[LINE_CLOSE] =
			make_text(xasprintf("}" STYLE_GRAY " /* %s */" STYLE_RESET "\n", name));
	else
		texts[LINE_CLOSE] = make_text(xasprintf("} /* %s */\n", name));
	texts[LINE_OPEN].name_end = strlen(on) + strlen(name) + strlen(off);
	texts[LINE_LEAF].name_end = texts[LINE_OPEN].name_end;
	texts[LINE_CLOSE].name_end = 1;
}

static void change_stream(struct printer *printer, uint32_t stream)
{
	const struct stream *streams = printer->catalog->streams.items;
	struct thread_view *thread = &printer->threads[stream];
	bool first = printer->last_stream == UINT32_MAX;
	bool same_thread = !first && streams[stream].tid == streams[printer->last_stream].tid;

	if (printer->options->task_newline && !first && !same_thread)
		line_columns_print_blank(&printer->columns, printer->out);
	if (!thread->column)
		thread->column = same_thread ? printer->threads[printer->last_stream].column :
					       ++printer->column_count;
	printer->last_stream = stream;
}

static inline void print_line(struct printer *printer, const struct line *line, size_t level,
			      struct text text)
{
	struct output *out = printer->out;

	if (unlikely(line->stream != printer->last_stream))
		change_stream(printer, line->stream);
	if (unlikely(printer->options->column_view))
		level += (printer->threads[line->stream].column - 1UL) *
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

static void format_note(const struct printer *printer, const struct event *note,
			struct buffer *text)
{
	struct values values = note_values(&printer->catalog->types, note);
	unsigned style = printer->selection->notes.style |
			 (printer->out->color ? VALUES_COLORED : 0);

	if (note->kind == EVENT_POINT)
		point_format(text, values, style);
	else
		values_format(text, values, style);
}

// Uses up the waiting arguments.
static struct text add_values(struct printer *printer, struct text plain, enum line_kind kind,
			      const struct event *result)
{
	struct buffer *text = &printer->composed;
	size_t rest = plain.name_end + (plain.bytes[plain.name_end] == '(' ? 2 : 0);

	text->count = 0;
	buffer_put_bytes(text, plain.bytes, printer->arguments.count ? plain.name_end : rest);
	if (printer->arguments.count) {
		array_push(text, '(');
		buffer_put_bytes(text, printer->arguments.items, printer->arguments.count);
		array_push(text, ')');
		printer->arguments.count = 0;
	}
	if (result) {
		buffer_put_bytes(text, " = ", 3);
		format_note(printer, result, text);
		buffer_put_bytes(text, ";", kind == LINE_CLOSE);
	}
	buffer_put_bytes(text, plain.bytes + rest, plain.length - rest);
	array_reserve(text, SHORT_TEXT);
	return (struct text){ (char *)text->items, text->count };
}

// `result` may be NULL.
static inline void print_call(struct printer *printer, const struct line *line, size_t level,
			      enum line_kind kind, const struct event *result)
{
	if (unlikely(!printer->texts[line->function][kind].bytes))
		make_texts(printer, line->function);

	struct text text = printer->texts[line->function][kind];

	if (unlikely(printer->arguments.count || result))
		text = add_values(printer, text, kind, result);
	print_line(printer, line, level, text);
}

// Takes over `comment`.
static void print_comment(struct printer *printer, const struct line *line, size_t level,
			  char *comment)
{
	struct text text = make_text(xasprintf("/* %s */\n", comment));

	print_line(printer, line, level, text);
	free(text.bytes);
	free(comment);
}

static void print_waiting_entry(struct printer *printer)
{
	if (printer->waiting)
		print_call(printer, &printer->waiting_line, printer->waiting_level, LINE_OPEN,
			   NULL);
	printer->waiting = false;
}

static size_t level_of(const struct printer *printer, const struct step *step)
{
	if (likely(!step->fiber_depth))
		return step->depth;
	return subtract_or_zero(step->depth, printer->options->nest_fibers ? 1 : step->fiber_depth);
}

static void print_exit(struct printer *printer, const struct step *step)
{
	uint64_t duration = step->event->time - step->call->start;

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

static char *describe_point(const struct printer *printer, const struct step *step)
{
	struct buffer text = {};

	format_note(printer, step->note, &text);
	return (char *)text.items;
}

// Everything but a call's entry and exit.
static void print_rare(struct printer *printer, const struct step *step)
{
	const struct event *event = step->event;
	struct line line = { .time = event->time, .stream = step->stream };
	bool is_fiber = step->call && step->call->kind == EVENT_ATTACH;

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
	} else if (event->kind == EVENT_LOST) {
		print_comment(printer, &line, 0,
			      event->value ? xasprintf("LOST %" PRIu64 " calls", event->value) :
					     xstrdup("LOST calls from here"));
	} else if (is_fiber && !printer->options->nest_fibers) {
		print_comment(printer, &line, 0,
			      xasprintf("%s fiber %" PRIu64,
					event->kind == EVENT_ATTACH ? "on" : "off",
					step->call->fiber));
	} else if (step->call && !is_fiber &&
		   (event->kind == EVENT_CUT || event->kind == EVENT_LEAVE)) {
		array_push(&printer->threads[step->stream].unfinished,
			   (struct remnant){ step->call->function, level_of(printer, step) });
	}
}

static inline void print_step(struct printer *printer, const struct step *step)
{
	uint32_t kind = step->event->kind;

	if (unlikely(kind != EVENT_ENTRY && kind != EVENT_EXIT) ||
	    unlikely(step->call->kind == EVENT_ATTACH)) {
		print_rare(printer, step);
		return;
	}
	printer->threads[step->stream].unfinished.count = 0;
	if (kind == EVENT_EXIT) {
		print_exit(printer, step);
		return;
	}
	print_waiting_entry(printer);
	if (unlikely(step->note))
		format_note(printer, step->note, &printer->arguments);
	printer->waiting = true;
	printer->waiting_level = level_of(printer, step);
	printer->waiting_line = (struct line){ .time = step->event->time,
					       .stream = step->stream,
					       .function = step->call->function };
}

static void print_flat(struct printer *printer, const struct step *step)
{
	const struct event *event = step->event;

	if (event->kind == EVENT_POINT) {
		_cleanup_free_ char *text = describe_point(printer, step);

		output_printf(printer->out, "[%" PRIu64 "] !!! %d: %s time (%" PRIu64 ")\n",
			      printer->lines++, printer->catalog->streams.items[step->stream].tid,
			      text, event->time);
	}
	if (event->kind != EVENT_ENTRY && event->kind != EVENT_EXIT)
		return;
	output_printf(printer->out, "[%" PRIu64 "] %s %d/%zu: ip (%s), time (%" PRIu64,
		      printer->lines++, event->kind == EVENT_ENTRY ? "==>" : "<==",
		      printer->catalog->streams.items[step->stream].tid, level_of(printer, step),
		      selection_name(printer->selection, step->call->function), event->time);
	if (event->kind == EVENT_EXIT)
		output_printf(printer->out, ":%" PRIu64, event->time - step->call->start);
	output_string(printer->out, ")\n");
}

// The calls of a thread that went on in another program are not listed: they ended with exec.
static void print_unfinished(struct printer *printer)
{
	const struct stream *streams = printer->catalog->streams.items;
	_cleanup_map_ struct map latest_images = {};
	bool any = false;

	for (size_t i = 0; i < printer->catalog->streams.count; i++) {
		uintptr_t image = map_get(&latest_images, streams[i].pid);

		map_set(&latest_images, streams[i].pid, MAX(image, streams[i].image + 1UL));
	}
	for (size_t i = 0; i < printer->catalog->streams.count; i++) {
		if (!printer->threads[i].unfinished.count ||
		    map_get(&latest_images, streams[i].pid) != streams[i].image + 1UL)
			continue;
		if (!any)
			output_string(printer->out,
				      "\nuftrace stopped tracing with remaining functions\n"
				      "================================================\n");
		any = true;
		output_printf(printer->out, "task: %d\n", streams[i].tid);
		array_for_each(remnant, &printer->threads[i].unfinished)
			output_printf(printer->out, "[%zu] %s\n", remnant->depth,
				      selection_name(printer->selection, remnant->function));
		output_string(printer->out, "\n");
	}
}

static void printer_deinit(struct printer *printer)
{
	for (size_t i = 0; i < printer->catalog->functions.count; i++) {
		for (size_t kind = 0; kind < LINE_KINDS; kind++)
			free(printer->texts[i][kind].bytes);
	}
	for (size_t i = 0; i < printer->catalog->streams.count; i++)
		array_free(&printer->threads[i].unfinished);
	buffer_deinit(&printer->arguments);
	buffer_deinit(&printer->composed);
	free(printer->texts);
	free(printer->threads);
	line_columns_deinit(&printer->columns);
}

struct error *replay_check(const struct replay_options *options)
{
	uint32_t chosen;

	return line_columns_choose(options->fields, NULL, &chosen);
}

struct error *replay(struct selection *selection, const struct replay_options *options,
		     struct output *out)
{
	const struct catalog *catalog = &selection->trace->catalog;
	uint32_t chosen;

	TRY(line_columns_choose(options->fields, &selection->filters.options, &chosen));

	_cleanup_walk_ struct walk *walk = walk_create_with_notes(selection);
	_cleanup_(printer_deinit) struct printer printer = {
		.selection = selection,
		.catalog = catalog,
		.options = options,
		.out = out,
		.texts = xcalloc(catalog->functions.count, sizeof(*printer.texts)),
		.threads = xcalloc(catalog->streams.count, sizeof(*printer.threads)),
		.last_stream = UINT32_MAX,
	};
	struct step step;

	line_columns_init(&printer.columns, selection, chosen, out->color);
	if (options->flat)
		output_string(out, "\n");
	else
		line_columns_print_heading(&printer.columns, out);
	progress_begin("replaying", selection_bytes(selection));
	while (likely(!out->failure) && walk_next(walk, &step)) {
		if (unlikely(options->flat))
			print_flat(&printer, &step);
		else
			print_step(&printer, &step);
	}
	progress_end();
	print_waiting_entry(&printer);
	print_unfinished(&printer);
	return NULL;
}
