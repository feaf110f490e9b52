// A pane is a list of lines with a cursor. The screen shows one at a time, between its heading and
// a status line.
#pragma once

#include "view/fields.h"
#include "view/tui/scene.h"
#include "view/tui/terminal.h"

// A zero byte follows the text of each buffer.
struct pane_line {
	struct buffer columns; // these stay in place when the body moves sideways
	struct buffer body;
	size_t indent; // the columns of the body before its name
};

struct pane;

// All but the first three may be NULL.
struct pane_type {
	const char *name;
	void (*write_heading)(struct pane *pane, struct buffer *text);
	void (*write_line)(struct pane *pane, size_t index, struct pane_line *line);
	void (*deinit)(struct pane *pane);
	uint32_t (*function_at)(struct pane *pane, size_t index);
	// The cursor passes over such a line.
	bool (*is_spacer)(struct pane *pane, size_t index);
	// Sees a key first. False to leave it its usual meaning.
	bool (*take_key)(struct pane *pane, int key);
	// Moves to the next match in that direction, 1 or -1. By default, of the lines' text.
	void (*find)(struct pane *pane, int direction);
	// For a pane that holds only some of its lines: called after the cursor has moved.
	void (*follow_cursor)(struct pane *pane);
	unsigned (*percent)(struct pane *pane);
	void (*choose_fields)(struct pane *pane);
};

struct pane {
	const struct pane_type *type;
	struct scene *scene;
	char *title; // for the status line
	size_t count, cursor, top;
	size_t shift; // how far the bodies have moved left
	bool is_shifted_by_hand; // otherwise the cursor's name is kept in view
};

void pane_free(struct pane *pane);
void pane_draw(struct pane *pane);
// Moves the cursor, or the view. False if the key does neither.
bool pane_take_key(struct pane *pane, int key);
void pane_move_to(struct pane *pane, size_t index);
void pane_center(struct pane *pane);
void pane_find(struct pane *pane, int direction);
// NO_FUNCTION if the cursor is not on one.
uint32_t pane_function(struct pane *pane);

// The whole of one program's tree, or with a function, its callers and its callees there.
struct pane *graph_pane_create(struct scene *scene, const struct call_node *root,
			       uint32_t function);

struct error *report_pane_check(const struct tui_options *options);
// The options have passed that check.
struct pane *report_pane_create(struct scene *scene);
void report_pane_select(struct pane *pane, uint32_t function);

struct pane *replay_pane_create(struct scene *scene);
// Goes to the function's slowest call. False if it has none.
bool replay_pane_show_slowest(struct pane *pane, uint32_t function);

// Takes over the lines.
struct pane *text_pane_create(struct scene *scene, const char *heading, struct strings lines);
