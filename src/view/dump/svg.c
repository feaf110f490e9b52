// A flame graph. Each frame is an inner <svg>, which clips its name, and is placed in percent, so
// the picture fills any window. flame.js adds zooming and searching where scripts run.
#include <inttypes.h>

#include "base/quote.h"
#include "view/dump/formats.h"
#include "view/format.h"

extern const char flame_script[]; // flame.js

enum { ROW_HEIGHT = 17, TOP_MARGIN = 48, BOTTOM_MARGIN = 8, MOST_ROWS = 1000 };

// In percent. At this width, a frame is a fifth of a pixel until it is zoomed into.
static const double NARROWEST = 0.01;

static const char style[] = "text{font:12px sans-serif;fill:#000;pointer-events:none}"
			    "#frames svg{cursor:pointer}"
			    "#frames rect{stroke:#fff;stroke-width:.5}"
			    "#frames svg:hover rect{stroke:#000;stroke-width:2}"
			    "#frames .found rect{fill:#d58cf5}"
			    "#search{pointer-events:all;cursor:pointer}";

static double share_of(const struct call_tree *tree, uint64_t time)
{
	return 100 * (double)time / (double)MAX(tree->items[0].numbers.total.sum, 1);
}

static bool is_drawn(const struct call_tree *tree, const struct call_node *node)
{
	return !node->depth ||
	       (node->depth < MOST_ROWS && share_of(tree, node->numbers.total.sum) >= NARROWEST);
}

// A name has the same warm color in every graph. Library calls are blue, the kernel's are green,
// and time off the CPU is gray.
static void print_color(struct dump *dump, const struct call_node *node, const char *name)
{
	uint32_t hash = 2166136261;

	for (; *name; name++)
		hash = (hash ^ (uint8_t)*name) * 16777619;

	unsigned first = (hash >> 8) % 40, second = (hash >> 16) % 110;
	uint32_t kind = node->depth ? dump->catalog->functions.items[node->function].kind : 0;

	if (!node->depth || kind == FUNCTION_SCHEDULE)
		output_string(dump->out, "#ccc");
	else if (kind == FUNCTION_KERNEL)
		output_printf(dump->out, "#%02x%02x%02x", 110 + first, 190 + second / 3, 120);
	else if (kind == FUNCTION_LIBRARY_CALL)
		output_printf(dump->out, "#%02x%02x%02x", 130 + first, 175 + second / 3, 240);
	else
		output_printf(dump->out, "#%02x%02x%02x", 235 + first / 2, 115 + second,
			      60 + first);
}

static void print_frame(struct dump *dump, const struct call_tree *tree,
			const struct call_node *node, uint64_t left, size_t rows)
{
	_cleanup_free_ char *title = quote_xml(
		node->depth ? selection_label(dump->selection, node->function) : dump->program);
	const char *name = node->depth ? dump_label(dump, node->function, quote_xml)->text : title;
	double share = node->depth ? share_of(tree, node->numbers.total.sum) : 100;
	char total[FORMAT_BYTES], self[FORMAT_BYTES];

	output_printf(dump->out,
		      "<svg x=\"%.6f%%\" y=\"%zu\" width=\"%.6f%%\" height=\"%d\"><title>%s\n"
		      "%s (%.2f%%), self %s, %" PRIu64 " call%s</title>"
		      "<rect width=\"100%%\" height=\"100%%\" fill=\"",
		      share_of(tree, left), TOP_MARGIN + (rows - 1 - node->depth) * ROW_HEIGHT,
		      share, ROW_HEIGHT, title, duration_text(total, node->numbers.total.sum),
		      share, duration_text(self, node->numbers.self.sum), node->numbers.calls,
		      node->numbers.calls == 1 ? "" : "s");
	print_color(dump, node, name);
	output_printf(dump->out, "\"/><text x=\"4\" y=\"13\">%s</text></svg>\n", name);
}

static void print_head(struct dump *dump, size_t rows, size_t left_out)
{
	output_printf(dump->out,
		      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"1200\" height=\"%zu\">\n"
		      "<style>%s</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		      "<text x=\"8\" y=\"20\" style=\"font-size:16px\">Flame graph of ",
		      TOP_MARGIN + rows * ROW_HEIGHT + BOTTOM_MARGIN, style);
	dump_quoted(dump, dump->program, quote_xml);
	output_string(dump->out, "</text>\n<text x=\"8\" y=\"38\">Widths are total times.");
	if (left_out)
		output_printf(
			dump->out,
			" %zu call paths under %.2f%%, or over %d deep, count as their callers'.",
			left_out, NARROWEST, MOST_ROWS);
	output_string(dump->out, "</text>\n<text id=\"search\" x=\"99%\" y=\"20\" "
				 "text-anchor=\"end\"></text>\n");
}

void dump_svg(struct dump *dump)
{
	_cleanup_call_tree_ struct call_tree tree;
	uint64_t lefts[MOST_ROWS + 1] = {}; // by depth: where the next frame starts
	size_t rows = 1, drawn = 0;

	dump_call_tree(dump, &tree);
	array_for_each(node, &tree) {
		drawn += is_drawn(&tree, node);
		rows = MAX(rows, is_drawn(&tree, node) ? node->depth + 1UL : 0);
	}
	print_head(dump, rows, tree.count - drawn);
	output_string(dump->out, "<g id=\"frames\">\n");
	array_for_each(node, &tree) {
		if (!is_drawn(&tree, node))
			continue;
		print_frame(dump, &tree, node, lefts[node->depth], rows);
		lefts[node->depth + 1] = lefts[node->depth];
		lefts[node->depth] += node->numbers.total.sum;
	}
	output_printf(dump->out, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_script);
}
