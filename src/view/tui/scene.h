// What the panes share: the numbers of the trace, the search, and the status line's message.
#pragma once

#include "analysis/call_tree.h"
#include "analysis/profile.h"
#include "base/output.h"
#include "view/tui/tui.h"

#define NO_FUNCTION UINT32_MAX

struct scene {
	struct selection *selection;
	const struct tui_options *options;
	uint32_t *namesakes;
	struct call_tree tree; // with a root for each program; see scene_tree()
	struct profile profile; // see scene_profile()
	bool has_tree;
	uint32_t graph_fields;
	char *search; // or NULL
	bool *matches; // by function, while there is a search
	char *message; // for the status line, until the next key
	bool is_soiled; // something may have written over the screen
};

void scene_deinit(struct scene *scene);

// These read the trace when they are first called.
const struct call_tree *scene_tree(struct scene *scene);
const struct profile *scene_profile(struct scene *scene);

// NULL if it is not known, and for NO_FUNCTION.
const struct declaration *scene_source(const struct scene *scene, uint32_t function);
// Runs the user's editor on the function.
void scene_edit(struct scene *scene, uint32_t function);

// An empty text ends the search.
void scene_search(struct scene *scene, const char *text);
// A search without capitals ignores case.
bool scene_text_matches(const struct scene *scene, const char *text);

void scene_say(struct scene *scene, const char *format, ...) _printf_(2, 3);
// Shows the text at once, before long work.
void say_busy(const char *text);

// Marked if the search has found it.
void append_name(struct buffer *text, const struct scene *scene, uint32_t function);

// What `print` writes. The caller frees it.
char *capture_output(void (*print)(const void *subject, struct output *out), const void *subject);
