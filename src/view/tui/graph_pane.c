// A call tree with branches that fold. An only child is written straight under its parent.
#include <inttypes.h>

#include "analysis/threads.h"
#include "view/format.h"
#include "view/graph_lines.h"
#include "view/tui/dialogs.h"

enum { BRANCH_WIDTH = 3 };

// A node's line, or the spacer before it.
struct graph_row {
	uint32_t node;
	bool is_spacer;
};

struct graph_pane {
	struct pane pane;
	const struct call_node *nodes; // the array that `first` and `end` are indexes of
	uint32_t first, end;
	uint32_t stream; // whose addresses are shown
	char *program;
	struct call_tree own; // for one function: the tree of its callers, then of its callees
	bool *folded; // by node
	ARRAY(struct graph_row) rows;
};

static struct graph_pane *graph_of(struct pane *pane)
{
	return (struct graph_pane *)pane;
}

static const struct call_node *parent_of(const struct graph_pane *graph,
					 const struct call_node *node)
{
	return &graph->nodes[node->parent];
}

static bool is_first(const struct graph_pane *graph, const struct call_node *node)
{
	return node <= parent_of(graph, node) + 1;
}

static bool is_last(const struct graph_pane *graph, const struct call_node *node)
{
	return node + node->size == parent_of(graph, node) + parent_of(graph, node)->size;
}

static const struct call_node *current(const struct graph_pane *graph)
{
	return &graph->nodes[graph->rows.items[graph->pane.cursor].node];
}

// Unfolds what hides the node, lists the rows anew, and puts the cursor on it.
static void go_to(struct graph_pane *graph, const struct call_node *target)
{
	for (const struct call_node *node = target; node->depth;) {
		node = parent_of(graph, node);
		graph->folded[node - graph->nodes] = false;
	}
	graph->rows.count = 0;
	for (uint32_t i = graph->first; i < graph->end;) {
		const struct call_node *node = &graph->nodes[i];

		if (node->depth ? !is_first(graph, node) : i != graph->first)
			array_push(&graph->rows, (struct graph_row){ i, true });
		if (node == target)
			graph->pane.cursor = graph->rows.count;
		array_push(&graph->rows, (struct graph_row){ i, false });
		i += graph->folded[i] ? node->size : 1;
	}
	graph->pane.count = graph->rows.count;
}

static void write_heading(struct pane *pane, struct buffer *text)
{
	for (uint32_t left = pane->scene->graph_fields; left; left &= left - 1)
		buffer_printf(text, "  %s", graph_field_heading(__builtin_ctz(left)));
	buffer_printf(text, "%s FUNCTION", text->count ? " :" : "");
}

// `node` is NULL for blanks.
static void write_columns(const struct graph_pane *graph, const struct call_node *node,
			  struct buffer *text)
{
	const struct scene *scene = graph->pane.scene;
	const struct drawing drawing = { .selection = scene->selection, .stream = graph->stream };

	for (uint32_t left = scene->graph_fields; left; left &= left - 1) {
		char cell[2 * FORMAT_BYTES] = "";

		if (node)
			*graph_field_format(cell, __builtin_ctz(left), &drawing, node, true) = 0;
		buffer_printf(text, "  %*s", (int)strlen(graph_field_heading(__builtin_ctz(left))),
			      cell);
	}
	buffer_printf(text, "%s", text->count ? " :" : "");
}

static void write_branches(const struct graph_pane *graph, struct graph_row row,
			   struct pane_line *line)
{
	// By whether the terminal has more than ASCII.
	static const char *const trunk[] = { " |", " │" }, *const fork[] = { " +", " ├" },
				 *const corner[] = { " +", " └" }, *const twig[] = { "-", "─" },
				 *const fold[] = { ">", "▶" };
	const struct call_node *node = &graph->nodes[row.node];
	bool unicode = terminal_is_unicode();
	bool hangs = !is_first(graph, node) || !is_last(graph, node);
	ARRAY(const char *) pieces = {}; // innermost first

	if (hangs)
		array_push(&pieces, (row.is_spacer	  ? trunk :
				     is_last(graph, node) ? corner :
							    fork)[unicode]);
	for (const struct call_node *at = parent_of(graph, node); at->depth;
	     at = parent_of(graph, at)) {
		if (!is_first(graph, at) || !is_last(graph, at))
			array_push(&pieces, is_last(graph, at) ? "  " : trunk[unicode]);
	}
	line->indent = 1 + BRANCH_WIDTH * pieces.count;
	buffer_printf(&line->body, STYLE_GRAY);
	while (pieces.count) {
		const char *piece = pieces.items[--pieces.count];

		array_push(&line->body, ' ');
		buffer_put_text(&line->body, piece);
	}
	if (graph->folded[row.node] && !row.is_spacer)
		buffer_printf(&line->body, STYLE_RESET "%s", fold[unicode]);
	else
		buffer_printf(&line->body, "%s" STYLE_RESET,
			      hangs && !row.is_spacer ? twig[unicode] : " ");
	array_free(&pieces);
}

static void write_line(struct pane *pane, size_t index, struct pane_line *line)
{
	const struct graph_pane *graph = graph_of(pane);
	struct graph_row row = graph->rows.items[index];
	const struct call_node *node = &graph->nodes[row.node];
	bool is_title = graph->own.count && !node->depth;

	write_columns(graph, row.is_spacer || is_title ? NULL : node, &line->columns);
	write_branches(graph, row, line);
	if (row.is_spacer)
		return;
	if (is_title) {
		buffer_printf(&line->body,
			      "========== %s ==========", row.node ? "Call Graph" : "Back-trace");
		return;
	}
	buffer_printf(&line->body, "(%" PRIu64 ") ", node->numbers.calls);
	if (node->depth)
		append_name(&line->body, pane->scene, node->function);
	else
		buffer_printf(&line->body, "%s", graph->program);
}

static uint32_t function_at(struct pane *pane, size_t index)
{
	const struct call_node *node =
		&graph_of(pane)->nodes[graph_of(pane)->rows.items[index].node];

	return node->depth ? node->function : NO_FUNCTION;
}

static bool is_spacer(struct pane *pane, size_t index)
{
	return graph_of(pane)->rows.items[index].is_spacer;
}

// These give the node itself if there is no other.
static const struct call_node *previous_sibling(const struct graph_pane *graph,
						const struct call_node *node)
{
	call_node_for_each_child(sibling, parent_of(graph, node)) {
		if (sibling + sibling->size == node)
			return sibling;
	}
	return node;
}

static const struct call_node *longest_child(const struct call_node *node)
{
	const struct call_node *longest = node + (node->size > 1);

	call_node_for_each_child(child, node) {
		if (child->numbers.total.sum > longest->numbers.total.sum)
			longest = child;
	}
	return longest;
}

static void fold_beneath(struct graph_pane *graph, const struct call_node *node, bool folded,
			 bool deeply)
{
	graph->folded[node - graph->nodes] = false;
	for (const struct call_node *below = node + 1; below < node + node->size;
	     below += deeply ? 1 : below->size)
		graph->folded[below - graph->nodes] = folded && below->size > 1;
}

static bool take_key(struct pane *pane, int key)
{
	struct graph_pane *graph = graph_of(pane);
	const struct call_node *node = current(graph);

	switch (key) {
	case PRESSED_ENTER:
		graph->folded[node - graph->nodes] ^= node->size > 1;
		break;
	case 'c':
	case 'C':
	case 'e':
	case 'E':
		fold_beneath(graph, node, key == 'c' || key == 'C', key == 'C' || key == 'E');
		break;
	case 'n':
		node += is_last(graph, node) ? 0 : node->size;
		break;
	case 'p':
		node = previous_sibling(graph, node);
		break;
	case 'u':
		node = parent_of(graph, node);
		break;
	case 'l':
		node = longest_child(node);
		break;
	default:
		return false;
	}
	go_to(graph, node);
	return true;
}

// Looks inside folded branches too.
static void find(struct pane *pane, int direction)
{
	struct graph_pane *graph = graph_of(pane);
	const struct call_node *here = current(graph);
	ARRAY(const struct call_node *) found = {};
	size_t before = 0, through = 0;

	for (const struct call_node *node = graph->nodes + graph->first;
	     node < graph->nodes + graph->end; node++) {
		if (!node->depth || !pane->scene->matches[node->function])
			continue;
		array_push(&found, node);
		before += node < here;
		through += node <= here;
	}
	if (!found.count) {
		scene_say(pane->scene, "nothing matches \"%s\"", pane->scene->search);
		return;
	}

	size_t chosen = (direction > 0 ? through : before + found.count - 1) % found.count;

	go_to(graph, found.items[chosen]);
	scene_say(pane->scene, "\"%s\": match %zu of %zu  (> next, < previous)",
		  pane->scene->search, chosen + 1, found.count);
	array_free(&found);
}

static void choose_fields(struct pane *pane)
{
	dialog_choose_fields(pane, graph_field_table(), &pane->scene->graph_fields);
}

static void deinit(struct pane *pane)
{
	struct graph_pane *graph = graph_of(pane);

	call_tree_deinit(&graph->own);
	array_free(&graph->rows);
	free(graph->folded);
	free(graph->program);
}

static const struct pane_type graph_type = {
	.name = "graph",
	.write_heading = write_heading,
	.write_line = write_line,
	.deinit = deinit,
	.function_at = function_at,
	.is_spacer = is_spacer,
	.take_key = take_key,
	.find = find,
	.choose_fields = choose_fields,
};

// The callers start folded, so that the callees are in view.
static void focus_on(struct graph_pane *graph, const struct call_node *root, uint32_t function)
{
	_cleanup_call_tree_ struct call_tree callees = {};

	call_tree_invert(&graph->own, root, function, CALLER_LEVELS);
	call_tree_focus(&callees, root, function);

	uint32_t caller_count = graph->own.count;

	array_for_each(node, &callees) {
		node->parent += caller_count;
		array_push(&graph->own, *node);
	}
	graph->nodes = graph->own.items;
	graph->end = graph->own.count;
	graph->folded = xcalloc(graph->end, sizeof(*graph->folded));
	if (caller_count > 1)
		fold_beneath(graph, &graph->nodes[1], true, false);
}

struct pane *graph_pane_create(struct scene *scene, const struct call_node *root, uint32_t function)
{
	struct graph_pane *graph = xcalloc(1, sizeof(*graph));

	graph->pane = (struct pane){ &graph_type, scene };
	graph->stream = root->stream;
	graph->program = stream_program_name(&scene->selection->trace->catalog, root->stream);
	if (function == NO_FUNCTION) {
		graph->pane.title = xstrdup(graph->program);
		graph->nodes = root - root->parent;
		graph->first = root->parent;
		graph->end = graph->first + root->size;
		graph->folded = xcalloc(graph->end, sizeof(*graph->folded));
	} else {
		graph->pane.title = xasprintf("callers and callees of %s",
					      selection_name(scene->selection, function));
		focus_on(graph, root, function);
	}
	go_to(graph, &graph->nodes[graph->first + (graph->own.count > 2)]);
	return &graph->pane;
}
