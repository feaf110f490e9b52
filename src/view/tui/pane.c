#include "view/tui/pane.h"

#include <inttypes.h>

#include "base/text.h"

// Room for a name, which a deep indentation must leave.
enum { NAME_ROOM = 28, SIDE_STEP = 8 };

void pane_free(struct pane *pane)
{
	if (!pane)
		return;
	if (pane->type->deinit)
		pane->type->deinit(pane);
	free(pane->title);
	free(pane);
}

static size_t page_size(void)
{
	return MAX(terminal_rows(), 3) - 2;
}

static void pane_line_deinit(struct pane_line *line)
{
	buffer_deinit(&line->columns);
	buffer_deinit(&line->body);
}

#define _cleanup_line_ _cleanup_(pane_line_deinit)

static struct pane_line make_line(struct pane *pane, size_t index)
{
	struct pane_line line = {};

	buffer_printf(&line.columns, "%s", "");
	buffer_printf(&line.body, "%s", "");
	if (index < pane->count)
		pane->type->write_line(pane, index, &line);
	return line;
}

static void keep_cursor_in_view(struct pane *pane)
{
	pane->top = MIN(pane->top, subtract_or_zero(pane->count, page_size()));
	pane->top = MIN(pane->top, pane->cursor);
	pane->top = MAX(pane->top, subtract_or_zero(pane->cursor + 1, page_size()));
	if (pane->is_shifted_by_hand)
		return;

	_cleanup_line_ struct pane_line line = make_line(pane, pane->cursor);
	size_t room =
		subtract_or_zero(terminal_columns(), terminal_width_of((char *)line.columns.items));
	size_t most_indent = room - MIN(NAME_ROOM, room / 2);

	if (line.indent <= most_indent)
		pane->shift = 0;
	else if (line.indent < pane->shift || line.indent > pane->shift + most_indent)
		pane->shift = line.indent - most_indent / 2;
}

static char *describe_position(struct pane *pane)
{
	const struct scene *scene = pane->scene;

	if (scene->message)
		return xstrdup(scene->message);
	if (scene->search)
		return xasprintf("searching \"%s\"  (> next, < previous, Esc to end)",
				 scene->search);

	const struct declaration *source = scene_source(scene, pane_function(pane));

	if (!source)
		return xstrdup(pane->title);

	_cleanup_free_ char *path = text_printable(source->path + source->base);

	return xasprintf("%s [line:%" PRIu32 "]", path, source->line);
}

static void draw_status(struct pane *pane)
{
	_cleanup_free_ char *position = describe_position(pane);
	_cleanup_free_ char *left = xasprintf("%s: %s", pane->type->name, position);
	_cleanup_free_ char *right =
		xasprintf("  h: help %3u%%",
			  pane->type->percent ? pane->type->percent(pane) :
			  pane->count > 1     ? (unsigned)(100 * pane->cursor / (pane->count - 1)) :
						0);
	size_t row = terminal_rows() - 1,
	       edge = subtract_or_zero(terminal_columns(), strlen(right));

	terminal_write((struct slot){ row, 0, edge, .inverted = true }, left);
	terminal_write((struct slot){ row, edge, SIZE_MAX, .inverted = true }, right);
}

void pane_draw(struct pane *pane)
{
	_cleanup_buffer_ struct buffer heading = {};

	keep_cursor_in_view(pane);
	pane->type->write_heading(pane, &heading);
	terminal_write((struct slot){ 0, 0, SIZE_MAX, .inverted = true }, (char *)heading.items);
	for (size_t row = 1; row <= page_size(); row++) {
		size_t index = pane->top + row - 1;
		_cleanup_line_ struct pane_line line = make_line(pane, index);
		size_t width = terminal_width_of((char *)line.columns.items);
		bool inverted = index == pane->cursor && pane->count;

		terminal_write((struct slot){ row, 0, width, 0, inverted },
			       (char *)line.columns.items);
		terminal_write((struct slot){ row, width, SIZE_MAX, pane->shift, inverted },
			       (char *)line.body.items);
	}
	draw_status(pane);
}

void pane_move_to(struct pane *pane, size_t index)
{
	bool upward = index < pane->cursor;

	pane->cursor = MIN(index, subtract_or_zero(pane->count, 1));
	while (pane->count && pane->type->is_spacer && pane->type->is_spacer(pane, pane->cursor))
		pane->cursor += upward ? -1 : 1;
	if (pane->type->follow_cursor)
		pane->type->follow_cursor(pane);
}

void pane_center(struct pane *pane)
{
	pane->top = subtract_or_zero(pane->cursor, page_size() / 2);
	pane->is_shifted_by_hand = false;
}

bool pane_take_key(struct pane *pane, int key)
{
	if (pane->type->take_key && pane->type->take_key(pane, key))
		return true;
	switch (key) {
	case PRESSED_UP:
	case 'k':
		pane_move_to(pane, subtract_or_zero(pane->cursor, 1));
		break;
	case PRESSED_DOWN:
	case 'j':
		pane_move_to(pane, pane->cursor + 1);
		break;
	case PRESSED_PAGE_UP:
		pane->top = subtract_or_zero(pane->top, page_size());
		pane_move_to(pane, subtract_or_zero(pane->cursor, page_size()));
		break;
	case PRESSED_PAGE_DOWN:
	case ' ':
		pane->top += page_size();
		pane_move_to(pane, pane->cursor + page_size());
		break;
	case PRESSED_HOME:
	case PRESSED_END:
		pane_move_to(pane, key == PRESSED_HOME ? 0 : pane->count);
		break;
	case PRESSED_LEFT:
	case PRESSED_RIGHT:
		pane->shift = key == PRESSED_RIGHT ? pane->shift + SIDE_STEP :
						     subtract_or_zero(pane->shift, SIDE_STEP);
		pane->is_shifted_by_hand = pane->shift;
		break;
	case 'z':
		pane_center(pane);
		break;
	default:
		return false;
	}
	return true;
}

static bool line_matches(struct pane *pane, size_t index)
{
	if (pane->type->function_at)
		return pane->scene->matches[pane->type->function_at(pane, index)];

	_cleanup_line_ struct pane_line line = make_line(pane, index);

	return scene_text_matches(pane->scene, (char *)line.body.items);
}

void pane_find(struct pane *pane, int direction)
{
	if (!pane->scene->search) {
		scene_say(pane->scene, "there is no search: / starts one");
		return;
	}
	if (pane->type->find) {
		pane->type->find(pane, direction);
		return;
	}
	for (size_t step = 1; step <= pane->count; step++) {
		size_t index = (pane->cursor + pane->count + direction * step) % pane->count;

		if (line_matches(pane, index)) {
			pane_move_to(pane, index);
			return;
		}
	}
	scene_say(pane->scene, "nothing matches \"%s\"", pane->scene->search);
}

uint32_t pane_function(struct pane *pane)
{
	uint32_t function = pane->count && pane->type->function_at ?
				    pane->type->function_at(pane, pane->cursor) :
				    NO_FUNCTION;

	return function == NO_FUNCTION ? function : pane->scene->namesakes[function];
}
