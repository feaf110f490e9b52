// Lines that do not change: the info, and the list of sessions.
#include "base/text.h"
#include "view/tui/pane.h"

struct text_pane {
	struct pane pane;
	const char *heading;
	struct strings lines;
};

static void write_text_heading(struct pane *pane, struct buffer *text)
{
	buffer_printf(text, "%s", ((struct text_pane *)pane)->heading);
}

static void write_text_line(struct pane *pane, size_t index, struct pane_line *line)
{
	buffer_printf(&line->body, "%s", ((struct text_pane *)pane)->lines.items[index]);
}

static void text_pane_deinit(struct pane *pane)
{
	strings_deinit(&((struct text_pane *)pane)->lines);
}

struct pane *text_pane_create(struct scene *scene, const char *heading, struct strings lines)
{
	static const struct pane_type type = { "trace", write_text_heading, write_text_line,
					       text_pane_deinit };
	struct text_pane *text = xcalloc(1, sizeof(*text));

	*text = (struct text_pane){
		{ &type, scene, text_printable(scene->selection->trace->path), lines.count },
		heading,
		lines,
	};
	return &text->pane;
}
