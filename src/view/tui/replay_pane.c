// The calls in the order in which they were made, as replay prints them.
#include "base/text.h"
#include "base/units.h"
#include "view/format.h"
#include "view/replay_fields.h"
#include "view/tui/dialogs.h"
#include "view/tui/replay_window.h"

struct replay_pane {
	struct pane pane;
	struct replay_window window;
	uint32_t fields;
	char *heading;
	struct strings columns; // of each line of the window
};

static struct replay_pane *replay_of(struct pane *pane)
{
	return (struct replay_pane *)pane;
}

static void print_heading(const void *columns, struct output *out)
{
	line_columns_print_heading(columns, out);
}

// All at once and in order, as a column may depend on the thread's line before.
static void format_columns(struct replay_pane *replay)
{
	struct line_columns columns;

	line_columns_init(&columns, replay->window.selection, replay->fields, true);
	free(replay->heading);
	replay->heading = capture_output(print_heading, &columns);
	*strchrnul(replay->heading, '\n') = 0;
	strings_deinit(&replay->columns);
	array_for_each(line, &replay->window.lines) {
		struct line fields = {
			.time = line->place.time,
			.duration = line->duration,
			.has_duration = line->has_duration,
			.is_point = line->kind == REPLAY_COMMENT,
			.stream = line->stream,
			.function = line->function,
		};
		char text[LINE_PREFIX_BYTES + 1];

		*line_columns_format(&columns, &fields, text) = 0;
		array_push(&replay->columns, xstrdup(text));
	}
	line_columns_deinit(&columns);
}

// The cursor keeps its row on the screen.
static void load(struct replay_pane *replay, struct line_place place)
{
	struct pane *pane = &replay->pane;
	size_t row = subtract_or_zero(pane->cursor, pane->top), index;

	if (!replay_window_load(&replay->window, place, &index)) {
		scene_say(pane->scene, "stopped");
		return;
	}
	format_columns(replay);
	pane->count = replay->window.lines.count;
	pane->cursor = MIN(index, subtract_or_zero(pane->count, 1));
	pane->top = subtract_or_zero(pane->cursor, row);
}

static const struct replay_line *current(const struct replay_pane *replay)
{
	return &replay->window.lines.items[replay->pane.cursor];
}

static void follow_cursor(struct pane *pane)
{
	struct replay_pane *replay = replay_of(pane);

	if (!pane->count)
		return;
	if ((!replay->window.has_first && pane->cursor < WINDOW_REACH / 2) ||
	    (!replay->window.has_last && pane->count - pane->cursor < WINDOW_REACH / 2))
		load(replay, current(replay)->place);
}

static void write_heading(struct pane *pane, struct buffer *text)
{
	buffer_printf(text, "%s",
		      *replay_of(pane)->heading ? replay_of(pane)->heading : "FUNCTION");
}

static void append_value(struct buffer *text, const struct scene *scene, const char *before,
			 const char *value, const char *after)
{
	buffer_printf(text, "%s%s%s" STYLE_RESET "%s", before,
		      scene_text_matches(scene, value) ? STYLE_MATCH : "", value, after);
}

static void write_line(struct pane *pane, size_t index, struct pane_line *written)
{
	const struct replay_line *line = &replay_of(pane)->window.lines.items[index];
	const char *name = selection_name(pane->scene->selection, line->function);
	const struct function *function =
		&pane->scene->selection->trace->catalog.functions.items[line->function];
	struct buffer *body = &written->body;

	buffer_printf(&written->columns, "%s", replay_of(pane)->columns.items[index]);
	written->indent = 2 * line->level;
	buffer_printf(body, "%*s", (int)written->indent, "");
	if (line->kind == REPLAY_COMMENT) {
		append_value(body, pane->scene, "/* ", line->text, " */");
		return;
	}
	if (function->kind == FUNCTION_SCHEDULE) {
		bool is_half = line->kind == REPLAY_OPEN || line->kind == REPLAY_CLOSE;

		append_value(body, pane->scene, "/* ",
			     is_half ? schedule_event_name(function, line->kind == REPLAY_OPEN) :
				       name,
			     " */");
		return;
	}
	if (line->kind == REPLAY_CLOSE) {
		buffer_printf(body, "}");
		if (line->result)
			append_value(body, pane->scene, " = ", line->result, ";");
		buffer_printf(body, STYLE_GRAY " /* %s */", name);
		return;
	}
	append_name(body, pane->scene, line->function);
	if (line->text || !*name || name[strlen(name) - 1] != ')')
		append_value(body, pane->scene, "(", line->text ?: "", ")");
	if (line->result)
		append_value(body, pane->scene, " = ", line->result, "");
	buffer_printf(body, "%s", line->kind == REPLAY_OPEN ? " {" : ";");
}

static uint32_t function_at(struct pane *pane, size_t index)
{
	const struct replay_line *line = &replay_of(pane)->window.lines.items[index];

	return line->kind == REPLAY_COMMENT ? NO_FUNCTION : line->function;
}

// Goes to the nearest line from `place` that passes. False, with `failure` said, if there is none.
static bool seek(struct replay_pane *replay, struct line_place place, int direction,
		 struct line_test test, const char *failure)
{
	struct pane *pane = &replay->pane;
	struct line_place top = pane->count ? replay->window.lines.items[pane->top].place : place;

	say_busy("reading...  (Esc stops)");

	enum seek_result result = replay_window_seek(&replay->window, &place, direction, test);

	if (result != SEEK_FOUND) {
		scene_say(pane->scene, "%s", result == SEEK_NONE ? failure : "stopped");
		return false;
	}
	load(replay, place);
	pane_center(pane);
	// The screen stays where it is if the line is on it.
	for (size_t i = subtract_or_zero(pane->cursor + 3, terminal_rows());
	     i <= pane->cursor && i < pane->count; i++) {
		if (!memcmp(&replay->window.lines.items[i].place, &top, sizeof(top)))
			pane->top = i;
	}
	return true;
}

static bool is_match(const struct replay_line *line, const void *context)
{
	const struct scene *scene = context;

	if (line->kind <= REPLAY_LEAF && scene->matches[line->function])
		return true;
	return unlikely(line->text || line->result) &&
	       (scene_text_matches(scene, line->text) || scene_text_matches(scene, line->result));
}

static void find(struct pane *pane, int direction)
{
	if (pane->count)
		seek(replay_of(pane), current(replay_of(pane))->place, direction,
		     (struct line_test){ is_match, pane->scene },
		     direction > 0 ? "nothing after this matches" : "nothing before this matches");
}

// The kinds of line, as bits, that are sought at a level or further out in one stream.
struct relative {
	uint32_t stream;
	size_t level;
	unsigned kinds;
};

static bool is_relative(const struct replay_line *line, const void *context)
{
	const struct relative *relative = context;

	return line->stream == relative->stream && line->level <= relative->level &&
	       (relative->kinds >> line->kind & 1);
}

// Where a backward search for an entry can begin, when it is known not to be later than `time`.
static struct line_place just_after(const struct replay_line *line, uint64_t time)
{
	return time < line->place.time ? (struct line_place){ time + 1, 0 } : line->place;
}

static void go_to_relative(struct replay_pane *replay, int key)
{
	const struct replay_line *line = current(replay);
	struct relative relative = { line->stream, line->level,
				     1 << REPLAY_OPEN | 1 << REPLAY_LEAF };
	struct line_test test = { is_relative, &relative };
	struct line_place start = line->kind == REPLAY_CLOSE ? just_after(line, line->start) :
							       line->place;

	if (key == 'n') {
		seek(replay, line->place, 1, test, "the thread makes no later call");
	} else if (key == 'p' || (key == PRESSED_ENTER && line->kind == REPLAY_CLOSE)) {
		seek(replay, start, -1, test, "the thread made no earlier call");
	} else if (key == 'u' && line->level) {
		relative.level--;
		seek(replay, just_after(line, line->caller_start), -1, test,
		     "the caller's entry is not in the trace");
	} else if (key == PRESSED_ENTER && line->kind == REPLAY_OPEN) {
		relative.kinds |= 1 << REPLAY_CLOSE;
		seek(replay, line->place, 1, test, "the call never returned");
	}
}

// With a unit a time counts from the trace's start, as it does for -r.
static void go_to_time(struct replay_pane *replay)
{
	struct scene *scene = replay->pane.scene;
	_cleanup_free_ char *answer =
		dialog_ask(&replay->pane, " Go to a time: 1.5s from the start, or a timestamp ");

	if (!answer || !*answer)
		return;

	_cleanup_free_ char *range = xasprintf("%s~", answer);
	struct filter_options parsed = {};
	struct error *err = parse_time_range(range, &parsed);

	if (err) {
		scene_say(scene, "'%s' is not a time: write one like 1.5s, 20ms or 5321.04",
			  answer);
		error_free(err);
		return;
	}
	load(replay,
	     (struct line_place){ parsed.start.time +
				  (parsed.start.elapsed ? scene->selection->trace->origin : 0) });
	pane_center(&replay->pane);
}

static bool take_key(struct pane *pane, int key)
{
	struct replay_pane *replay = replay_of(pane);

	if (key == PRESSED_HOME || key == PRESSED_END)
		load(replay, key == PRESSED_HOME ? FIRST_PLACE : LAST_PLACE);
	else if (key == '@')
		go_to_time(replay);
	else if (pane->count && (key == PRESSED_ENTER || key == 'n' || key == 'p' || key == 'u'))
		go_to_relative(replay, key);
	else
		return false;
	return true;
}

static unsigned percent(struct pane *pane)
{
	const struct replay_pane *replay = replay_of(pane);
	uint64_t origin = pane->scene->selection->trace->origin;

	if (!pane->count || (replay->window.has_last && pane->cursor + 1 == pane->count))
		return pane->count ? 100 : 0;
	return MIN((unsigned)(100.0 *
			      (double)subtract_or_zero(current(replay)->place.time, origin) /
			      (double)MAX(subtract_or_zero(replay->window.last_time, origin), 1)),
		   99);
}

static void choose_fields(struct pane *pane)
{
	dialog_choose_fields(pane, line_column_table(), &replay_of(pane)->fields);
	format_columns(replay_of(pane));
}

static void deinit(struct pane *pane)
{
	replay_window_deinit(&replay_of(pane)->window);
	strings_deinit(&replay_of(pane)->columns);
	free(replay_of(pane)->heading);
}

static const struct pane_type replay_type = {
	.name = "replay",
	.write_heading = write_heading,
	.write_line = write_line,
	.deinit = deinit,
	.function_at = function_at,
	.take_key = take_key,
	.find = find,
	.follow_cursor = follow_cursor,
	.percent = percent,
	.choose_fields = choose_fields,
};

struct pane *replay_pane_create(struct scene *scene)
{
	struct replay_pane *replay = xcalloc(1, sizeof(*replay));

	replay->pane =
		(struct pane){ &replay_type, scene, text_printable(scene->selection->trace->path) };
	error_free(line_columns_choose(NULL, NULL, &replay->fields));
	replay_window_init(&replay->window, scene->selection, scene->options->nest_fibers,
			   terminal_is_interrupted);
	format_columns(replay);
	load(replay, FIRST_PLACE);
	return &replay->pane;
}

struct call_of {
	const uint32_t *namesakes;
	uint32_t function;
};

static bool is_call_of(const struct replay_line *line, const void *context)
{
	const struct call_of *call = context;

	return line->kind != REPLAY_COMMENT && call->namesakes[line->function] == call->function;
}

bool replay_pane_show_slowest(struct pane *pane, uint32_t function)
{
	const struct profile *profile = scene_profile(pane->scene);
	struct call_of call = { pane->scene->namesakes, function };

	for (size_t i = 0; i < profile->row_count; i++) {
		const struct spread *spread = &profile->details[i].total;
		char duration[FORMAT_BYTES];

		if (!profile->rows[i].calls ||
		    call.namesakes[profile->rows[i].function] != function)
			continue;
		scene_say(pane->scene, "the slowest call of %s: %s",
			  selection_name(pane->scene->selection, function),
			  duration_text(duration, spread->most));
		return seek(replay_of(pane), (struct line_place){ spread->most_start, 0 }, 1,
			    (struct line_test){ is_call_of, &call }, "that call has no line");
	}
	scene_say(pane->scene, "it has no whole call");
	return false;
}
