#include "view/graph_lines.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/bytes.h"
#include "view/format.h"

enum { BRANCH_WIDTH = 3, CHANGE_WIDTH = 8, CELL_BYTES = 4 * FORMAT_BYTES };

#define VALUE(name, expression)                             \
	static uint64_t name(const struct call_numbers *of) \
	{                                                   \
		return expression;                          \
	}

VALUE(total_time, of->total.sum)
VALUE(total_mean, of->calls ? of->total.sum / of->calls : 0)
VALUE(total_least, of->total.least)
VALUE(total_most, of->total.most)
VALUE(self_time, of->self.sum)
VALUE(self_mean, of->calls ? of->self.sum / of->calls : 0)
VALUE(self_least, of->self.least)
VALUE(self_most, of->self.most)

// In the order of the columns. A heading is as wide as its column.
static const struct field {
	const char *name;
	const char *heading;
	uint64_t (*time)(const struct call_numbers *numbers); // NULL for the address
} fields[] = {
	{ "total", "TOTAL TIME", total_time },	    { "self", " SELF TIME", self_time },
	{ "addr", "   ADDRESS  ", NULL },	    { "total-avg", " TOTAL AVG", total_mean },
	{ "total-min", " TOTAL MIN", total_least }, { "total-max", " TOTAL MAX", total_most },
	{ "self-avg", "  SELF AVG", self_mean },    { "self-min", "  SELF MIN", self_least },
	{ "self-max", "  SELF MAX", self_most },
};

struct error *drawing_choose_fields(const char *text, uint32_t *chosen)
{
	*chosen = 1;
	if (!text)
		return NULL;
	return fields_parse(FIELD_TABLE(fields), text, (1U << ARRAY_SIZE(fields)) - 1, chosen);
}

static const struct field *first_field(uint32_t chosen)
{
	return &fields[__builtin_ctz(chosen)];
}

bool drawing_has_self_extremes(const struct drawing *drawing)
{
	for (uint32_t left = drawing->chosen; left; left &= left - 1) {
		if (first_field(left)->time == self_least || first_field(left)->time == self_most)
			return true;
	}
	return false;
}

// Returns the width of the columns.
static size_t print_heading(const struct drawing *drawing, struct output *out)
{
	size_t width = 0;

	for (uint32_t left = drawing->chosen; left; left &= left - 1) {
		const struct field *field = first_field(left);
		const char *rest = drawing->other && field->time ? "    IN OTHER    CHANGE" : "";

		output_printf(out, "%c %s%s", width ? ' ' : '#', field->heading, rest);
		width += 2 + strlen(field->heading) + strlen(rest);
	}
	if (width)
		output_string(out, drawing->selection->source_lines ? "   FUNCTION [SOURCE]\n" :
								      "   FUNCTION\n");
	return width;
}

static bool is_present(const struct call_numbers *numbers)
{
	return numbers->calls || numbers->total.sum;
}

static char *put_change(char *at, uint64_t base, uint64_t other, bool color)
{
	const char *style = color && base && other ? style_of_change(base, other) : "";
	char text[FORMAT_BYTES] = "";

	if (base && other)
		*format_change(text, base, other, CHANGE_WIDTH) = 0;
	return at + sprintf(at, "  %s%*s%s", style, CHANGE_WIDTH, text, *style ? STYLE_RESET : "");
}

// In a diff, the other trace's functions are numbered after the base's.
static bool is_base_function(const struct drawing *drawing, uint32_t function)
{
	return function < drawing->selection->trace->catalog.functions.count;
}

struct field_table graph_field_table(void)
{
	return FIELD_TABLE(fields);
}

const char *graph_field_heading(size_t field)
{
	return fields[field].heading;
}

char *graph_field_format(char *at, size_t field, const struct drawing *drawing,
			 const struct call_node *node, bool color)
{
	if (fields[field].time)
		return format_nonzero_duration(at, fields[field].time(&node->numbers), color);
	if (!node->depth || !is_base_function(drawing, node->function))
		return at + sprintf(at, "%12s", "");
	return at + sprintf(at, "%12" PRIx64,
			    catalog_address(&drawing->selection->trace->catalog, drawing->stream,
					    node->function));
}

static void print_cell(const struct drawing *drawing, const struct field *field,
		       const struct call_node *node, const struct call_node *twin,
		       struct output *out)
{
	char *at = put_literal(output_reserve(out, CELL_BYTES), "  ");

	at = graph_field_format(at, field - fields, drawing, node, out->color);
	if (twin && field->time) {
		at = format_nonzero_duration(put_literal(at, "  "), field->time(&twin->numbers),
					     out->color);
		at = put_change(at, field->time(&node->numbers), field->time(&twin->numbers),
				out->color);
	}
	output_commit(out, at);
}

static const char *name_of(const struct drawing *drawing, const struct call_node *node)
{
	if (!node->depth)
		return drawing->root_name;
	if (is_base_function(drawing, node->function))
		return selection_label(drawing->selection, node->function);
	return selection_label(drawing->other,
			       node->function - drawing->selection->trace->catalog.functions.count);
}

static void print_label(const struct drawing *drawing, const struct call_node *node,
			const struct call_node *twin, struct output *out)
{
	char *at = put_literal(output_reserve(out, CELL_BYTES), "(");

	at = format_decimal(at, node->numbers.calls, 0);
	if (twin && twin->numbers.calls != node->numbers.calls)
		at = format_decimal(put_literal(at, " -> "), twin->numbers.calls, 0);
	output_commit(out, put_literal(at, ") "));
	output_string(out, name_of(drawing, node));
	if (twin && is_present(&twin->numbers) != is_present(&node->numbers))
		output_printf(out, "  %s[%s]%s", out->color ? STYLE_RED : "",
			      is_present(&twin->numbers) ? "new" : "gone",
			      out->color ? STYLE_RESET : "");
	output_string(out, "\n");
}

// An only child is written straight under its parent. Siblings hang from a branch.
void drawing_print(const struct drawing *drawing, const struct call_node *root, struct output *out)
{
	const struct call_node *nodes = root - root->parent;
	const char *colon = drawing->chosen ? " : " : "";
	size_t width = print_heading(drawing, out);
	_cleanup_buffer_ struct buffer branches = {};
	ARRAY(size_t) lengths = {}; // by depth: how much of `branches` is left of a node's children

	array_extend(&lengths, 1);
	for (const struct call_node *node = root + !drawing->root_name;
	     node < root + root->size && !out->failure; node++) {
		const struct call_node *parent = &nodes[node->parent];
		const struct call_node *twin =
			drawing->other ? drawing->other_root + (node - root) : NULL;
		bool is_first = node <= parent + 1;
		bool is_last = node + node->size == parent + parent->size;

		branches.count = node->depth ? lengths.items[node->depth - 1] : 0;
		if (!is_first) {
			output_repeat(out, ' ', width);
			output_string(out, colon);
			output_bytes(out, (char *)branches.items, branches.count);
			output_string(out, " | \n");
		}
		for (uint32_t left = drawing->chosen; left; left &= left - 1)
			print_cell(drawing, first_field(left), node, twin, out);
		output_string(out, colon);
		output_bytes(out, (char *)branches.items, branches.count);
		if (!is_first || !is_last) {
			output_string(out, " +-");
			buffer_put_bytes(&branches, is_last ? "   " : " | ", BRANCH_WIDTH);
		}
		print_label(drawing, node, twin, out);
		array_extend(&lengths, node->depth + 1UL);
		lengths.items[node->depth] = branches.count;
	}
	output_string(out, "\n");
	array_free(&lengths);
}
