// Drawing a call tree: the columns on the left, the branches, and the names.
#pragma once

#include "analysis/call_tree.h"
#include "base/output.h"
#include "view/fields.h"

// How far the callers of one function are followed: each node of a tree adds a path as long as its
// depth to the inverted tree.
enum { CALLER_LEVELS = 100 };

struct drawing {
	struct selection *selection;
	uint32_t chosen; // a bit for each field
	const char *root_name; // NULL to start at the root's only child
	uint32_t stream; // whose addresses are shown
	// For a diff: the two results of call_tree_align(), and where the other's names are.
	struct selection *other;
	const struct call_node *other_root;
};

// `text` is the value of -f, or NULL.
struct error *drawing_choose_fields(const char *text, uint32_t *chosen);

bool drawing_has_self_extremes(const struct drawing *drawing);

// For those who lay out the columns themselves. A heading is as wide as its column.
struct field_table graph_field_table(void);
const char *graph_field_heading(size_t field);
char *graph_field_format(char *at, size_t field, const struct drawing *drawing,
			 const struct call_node *node, bool color);

void drawing_print(const struct drawing *drawing, const struct call_node *root, struct output *out);
