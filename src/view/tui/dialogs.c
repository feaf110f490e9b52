#include "view/tui/dialogs.h"

#include <limits.h>
#include <wchar.h>
#include <wctype.h>

#include "base/text.h"

enum { BOX_WIDTH = 72, NO_CURSOR = -1 };

static const char *const help_lines[] = {
	"G R T I S     Call graph, report, replay, info, sessions",
	"g r           This function's callers and callees; its report row",
	"t             This function's slowest call, in the replay",
	"O             Open its source in $VISUAL or $EDITOR",
	"",
	"Arrows j k    Move; also PgUp, PgDn, Home, End",
	"z             Put the cursor in the middle",
	"n p u         Next sibling, previous sibling, caller",
	"/             Search; then > or N for the next, < or P for the last",
	"f             Choose the columns",
	"",
	"Enter         Graph: fold or unfold. Replay: go to the other brace",
	"c e           Graph: fold, or unfold, the children",
	"C E           Graph: the same for all beneath them",
	"l             Graph: go to the longest child",
	"s             Report: sort by the next column",
	"@             Replay: go to a time",
	"",
	"v             Say where the cursor is",
	"h ?           This help",
	"q             Quit",
};

static void draw_rule(struct slot slot, const char *left, const char *title, const char *right)
{
	_cleanup_buffer_ struct buffer text = {};
	bool unicode = terminal_is_unicode();

	buffer_printf(&text, "%s%s", unicode ? left : "+", title);
	for (size_t used = 2 + strlen(title); used < slot.width; used++)
		buffer_printf(&text, "%s", unicode ? "─" : "-");
	buffer_printf(&text, "%s", unicode ? right : "+");
	terminal_write(slot, (char *)text.items);
}

static size_t box_rows(size_t count)
{
	return MIN(count, MAX(terminal_rows(), 3) - 2);
}

// Shows the lines from number `first` on, as far as there is room.
static void draw_box(struct pane *pane, const char *title, const char *footer,
		     const char *const *lines, size_t count, size_t first, size_t cursor)
{
	const char *side = terminal_is_unicode() ? "│" : "|";
	size_t rows = box_rows(count), width = MAX(MIN(BOX_WIDTH, terminal_columns()), 5);
	size_t top = subtract_or_zero(terminal_rows(), rows + 2) / 2;
	size_t left = subtract_or_zero(terminal_columns(), width) / 2;

	pane_draw(pane);
	draw_rule((struct slot){ top, left, width }, "┌", title, "┐");
	for (size_t i = 0; i < rows; i++) {
		terminal_write((struct slot){ top + 1 + i, left, width - 1 }, side);
		terminal_write((struct slot){ top + 1 + i, left + 2, width - 4, 0,
					      first + i == cursor },
			       lines[first + i]);
		terminal_write((struct slot){ top + 1 + i, left + width - 1, 1 }, side);
	}
	draw_rule((struct slot){ top + 1 + rows, left, width }, "└", footer, "┘");
	terminal_show(false);
}

static void erase_character(struct buffer *text)
{
	while (text->count && text_continues_character((char)text->items[--text->count]))
		continue;
}

char *dialog_ask(struct pane *pane, const char *question)
{
	_cleanup_buffer_ struct buffer answer = {};

	for (int key = PRESSED_NOTHING; key != PRESSED_ESCAPE && key != PRESSED_HANGUP;
	     key = terminal_key()) {
		char bytes[MB_LEN_MAX];
		size_t size = key < PRESSED_UP && iswprint(key) ? wcrtomb(bytes, key, NULL) : 0;

		if (key == PRESSED_ERASE)
			erase_character(&answer);
		else if (key == CONTROL('U'))
			answer.count = 0;
		buffer_printf(&answer, "%.*s", size <= sizeof(bytes) ? (int)size : 0, bytes);
		if (key == PRESSED_ENTER)
			return (char *)take_ptr(answer.items);

		// A long answer shows its end.
		_cleanup_free_ char *line = xasprintf("%s_", (char *)answer.items);
		const char *shown = line;

		while (terminal_width_of(shown) + 4 > MAX(MIN(BOX_WIDTH, terminal_columns()), 5))
			shown++;
		draw_box(pane, question, " Enter to go, Esc to cancel ", &shown, 1, 0, NO_CURSOR);
	}
	return NULL;
}

static size_t move_in_box(size_t place, size_t last, int key)
{
	if (key == PRESSED_UP || key == 'k')
		return subtract_or_zero(place, 1);
	return MIN(place + (key == PRESSED_DOWN || key == 'j'), last);
}

void dialog_choose_fields(struct pane *pane, struct field_table fields, uint32_t *chosen)
{
	uint32_t checked = *chosen;
	size_t cursor = 0;

	for (int key = PRESSED_NOTHING; key != PRESSED_ENTER; key = terminal_key()) {
		_cleanup_strings_ struct strings lines = {};

		if (key == PRESSED_ESCAPE || key == PRESSED_HANGUP || key == 'q' || key == 'f')
			return;
		cursor = move_in_box(cursor, fields.count - 1, key);
		checked ^= (uint32_t)(key == ' ') << cursor;
		for (size_t i = 0; i < fields.count; i++)
			array_push(&lines, xasprintf("[%c] %s", checked >> i & 1 ? 'x' : ' ',
						     field_name(fields, i)));
		draw_box(pane, " Columns ", " Space to check, Enter to apply, q to cancel ",
			 (const char *const *)lines.items, lines.count,
			 subtract_or_zero(cursor + 1, box_rows(lines.count)), cursor);
	}
	*chosen = checked;
}

void dialog_help(struct pane *pane)
{
	size_t first = 0, count = ARRAY_SIZE(help_lines);

	for (int key = PRESSED_NOTHING;; key = terminal_key()) {
		size_t last = count - box_rows(count);
		bool scrolls = key == PRESSED_UP || key == PRESSED_DOWN || key == 'j' || key == 'k';

		if (key != PRESSED_NOTHING && !(last && scrolls))
			return;
		first = move_in_box(MIN(first, last), last, key);
		draw_box(pane, " Keys ",
			 last ? " j and k scroll, other keys close " : " Any key closes ",
			 help_lines, count, first, NO_CURSOR);
	}
}
