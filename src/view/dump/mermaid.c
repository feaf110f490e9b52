// The call tree as a Mermaid flowchart: its bare text, for Markdown, or a page that draws it.
#include <ctype.h>
#include <inttypes.h>

#include "base/quote.h"
#include "view/dump/formats.h"

#define MERMAID_SCRIPT "https://cdn.jsdelivr.net/npm/mermaid@11/dist/mermaid.min.js"

// Mermaid reads a label as Markdown and HTML, and has entities of its own. With these replaced,
// the text can also stand in a page as it is.
static char *quote_label(const char *text)
{
	static const char *const replacements[128] = {
		['"'] = "#34;",	 ['#'] = "#35;", ['$'] = "#36;",  ['%'] = "#37;", ['&'] = "#38;",
		['*'] = "#42;",	 ['+'] = "#43;", ['-'] = "#45;",  [';'] = "#59;", ['<'] = "#60;",
		['>'] = "#62;",	 ['['] = "#91;", ['\\'] = "#92;", [']'] = "#93;", ['`'] = "#96;",
		['~'] = "#126;", ['@'] = "#64;",
	};
	static const char *const underscores[128] = { ['_'] = "#95;" };
	_cleanup_free_ char *quoted = quote_with(text, "\"", replacements);
	size_t length = strlen(quoted);
	bool is_emphasis = false;

	// Only an underscore at the end of a word can end an emphasis, as in __init__.
	for (size_t i = 1; i + 1 < length; i++)
		is_emphasis |= quoted[i] == '_' && quoted[i + 1] != '_' &&
			       !isalnum((uint8_t)quoted[i + 1]);
	return is_emphasis ? quote_with(quoted, "", underscores) : take_ptr(quoted);
}

static void print_node(struct dump *dump, const struct call_tree *tree, size_t index)
{
	const struct call_node *node = &tree->items[index];

	output_printf(dump->out, "%" PRIu32 "_%zu[", node->depth, index);
	if (node->depth)
		output_string(dump->out, dump_label(dump, node->function, quote_label)->text);
	else
		dump_quoted(dump, dump->program, quote_label);
	output_string(dump->out, "]");
}

void dump_mermaid_text(struct dump *dump)
{
	_cleanup_call_tree_ struct call_tree tree;

	dump_call_tree(dump, &tree);
	output_string(dump->out, "flowchart TB\n");
	for (size_t i = 1; i < tree.count && !dump->out->failure; i++) {
		output_string(dump->out, "  ");
		print_node(dump, &tree, tree.items[i].parent);
		output_printf(dump->out, " -->|%" PRIu64 "| ", tree.items[i].numbers.calls);
		print_node(dump, &tree, i);
		output_string(dump->out, ";\n");
	}
}

void dump_mermaid_page(struct dump *dump)
{
	output_string(dump->out, "<html>\n<head><meta charset=\"utf-8\"></head>\n<body>\n"
				 "<h2>Function Call Graph for ");
	dump_quoted(dump, dump->program, quote_xml);
	output_string(dump->out, "</h2>\n<div class=\"mermaid\" style=\"white-space:pre\">\n");
	dump_mermaid_text(dump);
	output_string(dump->out, "</div>\n<script src=\"" MERMAID_SCRIPT "\"></script>\n<script>\n"
				 "mermaid.initialize({ maxTextSize: 1e9, maxEdges: 1e6, "
				 "flowchart: { useMaxWidth: false } });\n"
				 "</script>\n</body>\n</html>\n");
}
