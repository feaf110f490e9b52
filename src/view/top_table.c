#include "view/top_table.h"

#include "base/text.h"
#include "view/format.h"

struct top_row {
	uint64_t calls, total, self;
	uint64_t ended_time; // of the calls that ended, which `histogram` has
	struct histogram histogram;
	uint64_t period;
	uint32_t function;
	bool is_partial;
};

#define VALUE(name, expression)                     \
	static uint64_t name(const void *subject)   \
	{                                           \
		const struct top_row *of = subject; \
		return expression;                  \
	}

VALUE(self_share, of->period ? (uint64_t)((double)of->self * 10000 / (double)of->period) : 0)
VALUE(self_time, of->self)
VALUE(total_time, of->total)
VALUE(call_count, of->calls)
VALUE(total_mean, of->calls ? of->ended_time / of->calls : 0)
VALUE(median, histogram_percentile(&of->histogram, 500))
VALUE(percentile_90, histogram_percentile(&of->histogram, 900))
VALUE(percentile_99, histogram_percentile(&of->histogram, 990))
VALUE(percentile_999, histogram_percentile(&of->histogram, 999))

static const struct column columns[] = {
	{ "share", "Self share", UNIT_SPREAD, 0, self_share },
	{ "self", "Self time", UNIT_TIME, 0, self_time },
	{ "total", "Total time", UNIT_TIME, 0, total_time },
	{ "call", "Calls", UNIT_COUNT, 0, call_count },
	{ "total-avg", "Total avg", UNIT_TIME, 0, total_mean },
	{ "p50", "p50", UNIT_TIME, 0, median },
	{ "p90", "p90", UNIT_TIME, 0, percentile_90 },
	{ "p99", "p99", UNIT_TIME, 0, percentile_99 },
	{ "p999", "p999", UNIT_TIME, 0, percentile_999 },
};

struct error *top_table_init(struct top_table *top, const char *fields, const char *sort)
{
	struct table *table = &top->table;
	uint32_t all = (1U << ARRAY_SIZE(columns)) - 1;

	*top = (struct top_table){ .table = { .columns = columns,
					      .column_count = ARRAY_SIZE(columns),
					      .name_heading = "Function",
					      .name_rule = 20,
					      .options = &top->options } };
	TRY(fields_parse(table_fields(table), "share,self,total,call,p99", all, &table->chosen));
	if (fields)
		TRY(fields_parse(table_fields(table), fields, all, &table->chosen));
	return table_parse_keys(table, sort ?: "self", "func", NULL);
}

static void clear(struct top_table *top)
{
	array_for_each(row, &top->numbers)
		histogram_deinit(&row->histogram);
	array_free(&top->numbers);
	strings_deinit(&top->names);
	top->table.rows.count = top->calls = 0;
}

void top_table_deinit(struct top_table *top)
{
	clear(top);
	table_deinit(&top->table);
}

// An open call's time may turn out to be a callee's, so a sum can shrink a little.
static void add_growth(struct top_row *row, const struct summary_function *old,
		       const struct summary_function *new, bool by_name)
{
	const struct histogram *earlier = &old->details.histogram;

	row->calls += new->calls - old->calls;
	row->self += subtract_or_zero(new->self, old->self);
	row->total += by_name ? subtract_or_zero(new->namesake_total, old->namesake_total) :
				subtract_or_zero(new->total, old->total);
	row->ended_time += new->details.total.sum - old->details.total.sum;
	histogram_merge(&row->histogram, &new->details.histogram);
	for (size_t i = 0; i < earlier->size; i++)
		row->histogram.counts[earlier->first - row->histogram.first + i] -=
			earlier->counts[i];
}

void top_table_fill(struct top_table *top, const struct catalog *catalog, enum demangle_style style,
		    const struct top_moment *before, const struct top_moment *now)
{
	static const struct summary_function none;
	bool by_name = style == DEMANGLE_SIMPLE;

	clear(top);
	array_extend(&top->numbers, now->summary.functions.count);
	for (size_t i = 0; i < now->summary.functions.count; i++) {
		const struct summary_function *new = &now->summary.functions.items[i];
		struct top_row *row = &top->numbers.items[by_name ? new->group : i];

		row->function = new->function;
		row->is_partial |= catalog->functions.items[new->function].is_partial;
		row->period = now->elapsed - before->elapsed;
		add_growth(row,
			   i < before->summary.functions.count ?
				   &before->summary.functions.items[i] :
				   &none,
			   new, by_name);
	}
	array_for_each(row, &top->numbers) {
		if (!row->calls && !row->total)
			continue;

		_cleanup_free_ char *name =
			demangle(catalog->functions.items[row->function].name, style);
		_cleanup_free_ char *printable = text_printable(name);

		array_push(&top->names,
			   xasprintf("%s%s", printable, row->is_partial ? PARTIAL_MARK : ""));
		array_push(&top->table.rows, (struct row){ *array_last(&top->names), row });
		top->calls += row->calls;
	}
	table_sort(&top->table);
}

char *top_table_line(const struct top_table *top, const struct row *row, bool color)
{
	struct buffer line = {};

	for_each_chosen(column, &top->table) {
		char cell[3 * FORMAT_BYTES];

		if (row)
			*column_format(cell, column, row->subject, color) = 0;
		buffer_printf(&line, "%*s  ", column_width(column), row ? cell : column->heading);
	}
	buffer_put_string(&line, row ? row->name : top->table.name_heading);
	return (char *)line.items;
}
