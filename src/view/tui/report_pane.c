// The table of functions.
#include <ctype.h>

#include "view/format.h"
#include "view/report_columns.h"
#include "view/tui/dialogs.h"

struct report_pane {
	struct pane pane;
	struct report_options options;
	struct table table;
	struct profile placed; // made when a column first needs it
	struct function_numbers *numbers; // by row of the profile
};

static struct report_pane *report_of(struct pane *pane)
{
	return (struct report_pane *)pane;
}

static struct error *init_table(struct table *table, const struct tui_options *options)
{
	*table = (struct table){ .columns = function_columns,
				 .column_count = function_column_count };

	uint32_t all = (1U << table->column_count) - 1;

	TRY(fields_parse(table_fields(table), "total,self,call", all, &table->chosen));
	if (options->report && options->fields)
		TRY(fields_parse(table_fields(table), options->fields, all, &table->chosen));
	return table_parse_keys(table, options->sort ?: "total", "func", NULL);
}

struct error *report_pane_check(const struct tui_options *options)
{
	_cleanup_table_ struct table table = {};

	return init_table(&table, options);
}

static void write_heading(struct pane *pane, struct buffer *text)
{
	const struct table *table = &report_of(pane)->table;

	for_each_chosen(column, table) {
		bool is_key = table->keys.items[0] == column - table->columns;
		_cleanup_free_ char *heading =
			xasprintf("%s%s", is_key ? "*" : "", column->heading);

		for (char *at = heading; *at; at++)
			*at = (char)toupper(*at);
		buffer_printf(text, "%*s", column_width(column) + 2, heading);
	}
	buffer_printf(text, " %cFUNCTION", table->keys.items[0] == SORT_BY_NAME ? '*' : ' ');
}

static uint32_t function_at(struct pane *pane, size_t index)
{
	const struct function_numbers *numbers = report_of(pane)->table.rows.items[index].subject;

	return numbers->sums->function;
}

static void write_line(struct pane *pane, size_t index, struct pane_line *line)
{
	const struct table *table = &report_of(pane)->table;

	for_each_chosen(column, table) {
		char cell[3 * FORMAT_BYTES];

		*column_format(cell, column, table->rows.items[index].subject, true) = 0;
		buffer_printf(&line->columns, "  %s", cell);
	}
	buffer_printf(&line->columns, "  ");
	append_name(&line->body, pane->scene, function_at(pane, index));
}

// The name comes after the last column.
static void sort_by_next_column(struct table *table)
{
	int key = table->keys.items[0];
	uint32_t later = key == SORT_BY_NAME ? table->chosen :
					       table->chosen >> key >> 1 << key << 1;

	table->keys.items[0] = later ? __builtin_ctz(later) : SORT_BY_NAME;
	table->keys.count = 1;
	table_sort(table);
}

static bool take_key(struct pane *pane, int key)
{
	if (key != 's')
		return false;
	sort_by_next_column(&report_of(pane)->table);
	pane_move_to(pane, 0);
	return true;
}

static void meet_needs(struct report_pane *report, struct scene *scene)
{
	struct profile *profile = &report->placed;

	if (profile->rows || !(table_needs(&report->table) & NEEDS_PLACEMENT))
		return;
	say_busy("reading the scheduler's events...");
	profile_init(profile, scene->selection, (struct profile_options){ .placement = true });
	scene->is_soiled = true;
	for (size_t i = 0; profile->placed && i < profile->row_count; i++)
		report->numbers[i].placed = &profile->placed[i];
}

static void choose_fields(struct pane *pane)
{
	struct table *table = &report_of(pane)->table;

	dialog_choose_fields(pane, table_fields(table), &table->chosen);
	meet_needs(report_of(pane), pane->scene);
}

static void deinit(struct pane *pane)
{
	table_deinit(&report_of(pane)->table);
	profile_deinit(&report_of(pane)->placed);
	free(report_of(pane)->numbers);
}

static const struct pane_type report_type = {
	.name = "report",
	.write_heading = write_heading,
	.write_line = write_line,
	.deinit = deinit,
	.function_at = function_at,
	.take_key = take_key,
	.choose_fields = choose_fields,
};

struct pane *report_pane_create(struct scene *scene)
{
	const struct profile *profile = scene_profile(scene);
	struct report_pane *report = xcalloc(1, sizeof(*report));
	struct table *table = &report->table;

	error_free(init_table(table, scene->options));
	table->options = &report->options;
	report->numbers = xcalloc(profile->row_count, sizeof(*report->numbers));
	for (size_t i = 0; i < profile->row_count; i++) {
		if (!profile->rows[i].seen)
			continue;
		report->numbers[i] = function_numbers_of(scene->selection, profile, i);
		array_push(&table->rows,
			   (struct row){ .name = selection_name(scene->selection,
								profile->rows[i].function),
					 .subject = &report->numbers[i] });
	}
	meet_needs(report, scene);
	table_sort(table);
	report->pane = (struct pane){ &report_type, scene,
				      xasprintf("%zu functions", table->rows.count),
				      table->rows.count };
	return &report->pane;
}

void report_pane_select(struct pane *pane, uint32_t function)
{
	for (size_t i = 0; i < pane->count; i++) {
		if (pane->scene->namesakes[function_at(pane, i)] == function)
			pane_move_to(pane, i);
	}
}
