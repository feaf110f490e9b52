#include "view/replay_text.h"

#include <inttypes.h>

#include "base/text.h"
#include "trace/value_text.h"
#include "view/format.h"

static const char *const color_codes[] = {
	[COLOR_RED] = STYLE_RED,     [COLOR_GREEN] = STYLE_GREEN,  [COLOR_BLUE] = "\033[94m",
	[COLOR_YELLOW] = "\033[33m", [COLOR_MAGENTA] = "\033[35m", [COLOR_CYAN] = "\033[36m",
	[COLOR_BOLD] = "\033[1m",    [COLOR_GRAY] = STYLE_GRAY,
};

void line_texts_init(struct line_texts *texts, struct selection *selection, bool color,
		     bool no_comment)
{
	*texts = (struct line_texts){
		.selection = selection,
		.color = color,
		.no_comment = no_comment,
	};
	line_texts_grow(texts);
}

void line_texts_grow(struct line_texts *texts)
{
	array_extend(&texts->plain, texts->selection->trace->catalog.functions.count);
}

void line_texts_deinit(struct line_texts *texts)
{
	for (size_t i = 0; i < texts->plain.count; i++) {
		for (size_t kind = 0; kind < LINE_KINDS; kind++)
			free(texts->plain.items[i].lines[kind].bytes);
	}
	array_free(&texts->plain);
	free(texts->callsite);
	buffer_deinit(&texts->arguments);
	buffer_deinit(&texts->composed);
}

bool step_is_mark(const struct step *step, bool nest)
{
	return step->event->kind == EVENT_LOST ||
	       (step->call && step->call->kind == EVENT_ATTACH && !nest);
}

char *mark_text(const struct step *step)
{
	const struct event *event = step->event;

	if (event->kind != EVENT_LOST)
		return xasprintf("%s fiber %" PRIu64, event->kind == EVENT_ATTACH ? "on" : "off",
				 step->call->fiber);
	return event->value ? xasprintf("LOST %" PRIu64 " calls", event->value) :
			      xstrdup("LOST calls from here");
}

struct text text_from(char *bytes)
{
	size_t length = strlen(bytes);

	bytes = xreallocarray(bytes, length + SHORT_TEXT, 1);
	memset(bytes + length, 0, SHORT_TEXT);
	return (struct text){ bytes, length };
}

// `text` may be NULL.
static char *comment_of(const struct line_texts *texts, const char *text)
{
	if (!text || texts->no_comment)
		return xstrdup("");
	return xasprintf(texts->color ? STYLE_GRAY " /* %s */" STYLE_RESET : " /* %s */", text);
}

// Time off the CPU is no call of the program's, so it is shown as an event.
static void make_schedule_texts(struct line_texts *texts, uint32_t function)
{
	const struct function *about = &texts->selection->trace->catalog.functions.items[function];

	for (size_t kind = 0; kind < LINE_KINDS; kind++)
		texts->plain.items[function].lines[kind] = text_from(xasprintf(
			"/* %s */\n", kind == LINE_LEAF ?
					      selection_name(texts->selection, function) :
					      schedule_event_name(about, kind == LINE_OPEN)));
}

static void make_texts(struct line_texts *texts, uint32_t function)
{
	if (texts->selection->trace->catalog.functions.items[function].kind == FUNCTION_SCHEDULE) {
		make_schedule_texts(texts, function);
		return;
	}

	const char *name = selection_name(texts->selection, function);
	enum color color = texts->color ? texts->selection->rules.treatments.items[function].color :
					  COLOR_NONE;
	const char *on = color ? color_codes[color] : "", *off = color ? STYLE_RESET : "";
	const char *parentheses = *name && name[strlen(name) - 1] == ')' ? "" : "()";
	_cleanup_free_ char *source =
		comment_of(texts, selection_source(texts->selection, function));
	_cleanup_free_ char *closing = comment_of(texts, name);
	struct text *lines = texts->plain.items[function].lines;

	lines[LINE_OPEN] =
		text_from(xasprintf("%s%s%s%s {%s\n", on, name, off, parentheses, source));
	lines[LINE_LEAF] =
		text_from(xasprintf("%s%s%s%s;%s\n", on, name, off, parentheses, source));
	lines[LINE_CLOSE] = text_from(xasprintf("}%s\n", closing));
	lines[LINE_OPEN].name_end = strlen(on) + strlen(name) + strlen(off);
	lines[LINE_LEAF].name_end = lines[LINE_OPEN].name_end;
	lines[LINE_CLOSE].name_end = 1;
}

void line_texts_format_note(const struct line_texts *texts, const struct event *note,
			    struct buffer *text)
{
	struct values values = note_values(&texts->selection->trace->catalog.types, note);
	unsigned style = texts->selection->notes.style | (texts->color ? VALUES_COLORED : 0);

	if (note->kind == EVENT_POINT)
		point_format(text, values, style);
	else
		values_format(text, values, style);
}

// Uses up the waiting arguments.
static struct text add_values(struct line_texts *texts, struct text plain, enum line_kind kind,
			      const struct event *result)
{
	struct buffer *text = &texts->composed;
	size_t rest = plain.name_end + (plain.bytes[plain.name_end] == '(' ? 2 : 0);

	text->count = 0;
	buffer_put_bytes(text, plain.bytes, texts->arguments.count ? plain.name_end : rest);
	if (texts->arguments.count) {
		array_push(text, '(');
		buffer_put_bytes(text, texts->arguments.items, texts->arguments.count);
		array_push(text, ')');
		texts->arguments.count = 0;
	}
	if (result) {
		buffer_put_bytes(text, " = ", 3);
		line_texts_format_note(texts, result, text);
		buffer_put_bytes(text, ";", kind == LINE_CLOSE);
	}
	buffer_put_bytes(text, plain.bytes + rest, plain.length - rest);
	array_reserve(text, SHORT_TEXT);
	return (struct text){ (char *)text->items, text->count };
}

bool point_is_callsite(struct values point)
{
	return text_equal(point.type->name, "callsite");
}

// The point has the return address, and then its place in words, where "/./" ends the directory
// that --srcline leaves out.
void line_texts_set_callsite(struct line_texts *texts, struct values point)
{
	struct value address = {}, words = {};

	values_next(&point, &address);
	values_next(&point, &words);

	_cleanup_free_ char *place = words.kind == VALUE_STRING && words.text && words.length ?
					     xstrndup(words.text, words.length) :
					     xasprintf("%#" PRIx64, address.natural);
	char *mark = strstr(place, "/./");

	if (mark)
		memmove(texts->selection->source_lines ? place : mark + 1, mark + 3,
			strlen(mark + 3) + 1);
	free(texts->callsite);
	texts->callsite = text_printable(place);
}

// Uses up the waiting call site, which joins the comment with the source.
static struct text add_callsite(struct line_texts *texts, struct text line, uint32_t function)
{
	struct buffer *text = &texts->composed;
	const char *source = selection_source(texts->selection, function);
	_cleanup_free_ char *place = take_ptr(texts->callsite);
	_cleanup_free_ char *both =
		xasprintf("%s%sfrom %s", source ?: "", source ? " " : "", place);
	_cleanup_free_ char *old = comment_of(texts, source), *comment = comment_of(texts, both);

	if (line.bytes != (char *)text->items) {
		text->count = 0;
		buffer_put_bytes(text, line.bytes, line.length);
	}
	text->count -= strlen(old) + 1;
	buffer_put_bytes(text, comment, strlen(comment));
	array_push(text, '\n');
	array_reserve(text, SHORT_TEXT);
	return (struct text){ (char *)text->items, text->count };
}

// Uses up the waiting count.
static struct text add_repeats(struct line_texts *texts, struct text line)
{
	struct buffer *text = &texts->composed;
	bool color = texts->color;
	_cleanup_free_ char *comment = xasprintf("%s /* %" PRIu64 " times */%s\n",
						 color ? STYLE_GRAY : "", texts->repeats,
						 color ? STYLE_RESET : "");

	if (line.bytes != (char *)text->items) {
		text->count = 0;
		buffer_put_bytes(text, line.bytes, line.length);
	}
	text->count--;
	buffer_put_bytes(text, comment, strlen(comment));
	array_reserve(text, SHORT_TEXT);
	texts->repeats = 0;
	return (struct text){ (char *)text->items, text->count };
}

struct text line_texts_compose(struct line_texts *texts, uint32_t function, enum line_kind kind,
			       const struct event *result)
{
	if (!texts->plain.items[function].lines[kind].bytes)
		make_texts(texts, function);

	struct text text = texts->plain.items[function].lines[kind];

	if (texts->arguments.count || result)
		text = add_values(texts, text, kind, result);
	if (texts->callsite)
		text = add_callsite(texts, text, function);
	return texts->repeats > 1 ? add_repeats(texts, text) : text;
}
