#include "view/report_table.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/quote.h"
#include "base/text.h"
#include "view/format.h"

enum { CELL_BYTES = 3 * FORMAT_BYTES, DIFFERENCE_WIDTH = 11, PERCENT_WIDTH = 8 };

static const int unit_widths[] = {
	[UNIT_TIME] = DURATION_WIDTH,	    [UNIT_COUNT] = 10, [UNIT_SPREAD] = 10,
	[UNIT_TIMESTAMP] = TIMESTAMP_WIDTH, [UNIT_TID] = 7,    [UNIT_CPUS] = 10,
};

void table_deinit(struct table *table)
{
	array_free(&table->keys);
	array_free(&table->rows);
}

struct error *table_parse_keys(struct table *table, const char *text, const char *name_key,
			       const char *prefix)
{
	_cleanup_strings_ struct strings keys = {};

	text_split(text, ",", &keys);
	if (!keys.count)
		array_push(&keys, xstrdup(""));
	array_for_each(key, &keys) {
		_cleanup_free_ char *prefixed = xasprintf("%s-%s", prefix ?: "", *key);
		int index = MAX(field_find(table_fields(table), *key),
				field_find(table_fields(table), prefixed));

		if (index < 0 && !text_equal(*key, name_key)) {
			_cleanup_free_ char *others = xasprintf(", %s", name_key);
			_cleanup_free_ char *with_total = xasprintf("total-%s", *key);
			struct error *err =
				field_unknown(table_fields(table), "sort key", *key, others);

			if (field_find(table_fields(table), with_total) >= 0)
				err = error_hint(err, "'%s' goes with --avg-total or --avg-self",
						 *key);
			return error_as(ERROR_SORT_KEY, err);
		}
		array_push(&table->keys, index < 0 ? SORT_BY_NAME : index);
	}
	return NULL;
}

unsigned table_needs(const struct table *table)
{
	unsigned needs = 0;

	for_each_chosen(column, table)
		needs |= column->needs;
	array_for_each(key, &table->keys)
		needs |= *key == SORT_BY_NAME ? 0 : table->columns[*key].needs;
	return needs;
}

static uint64_t value_of(const struct column *column, const void *subject)
{
	return subject ? column->value(subject) : 0;
}

static bool shows_percent(const struct table *table, const struct column *column)
{
	return table->options->policy.percent && column->unit == UNIT_TIME;
}

// Larger values come first.
static long double sort_value(const struct table *table, const struct column *column,
			      const struct row *row)
{
	const struct report_options *options = table->options;
	long double base = value_of(column, row->subject), other = value_of(column, row->other);

	if (!table->is_diff || options->sort_column == 0)
		return column->unit == UNIT_TID ? -base : base;
	if (options->sort_column == 1)
		return other;

	long double change = other - base;

	if (shows_percent(table, column))
		change = base ? change / base : 0;
	return options->policy.absolute ? fabsl(change) : change;
}

static int compare_rows(const void *a, const void *b, void *context)
{
	const struct table *table = context;
	int by_name = strcmp(((const struct row *)a)->name, ((const struct row *)b)->name);

	array_for_each(key, &table->keys) {
		int order = by_name;

		if (*key != SORT_BY_NAME) {
			long double first = sort_value(table, &table->columns[*key], a);
			long double second = sort_value(table, &table->columns[*key], b);

			order = compare_values(second, first);
		}
		if (order)
			return order;
	}
	return by_name;
}

static char *format_value(char *at, enum unit unit, uint64_t value, bool color)
{
	switch (unit) {
	case UNIT_TIME:
		return format_duration(at, value, color);
	case UNIT_SPREAD:
		return at + sprintf(at, "%9.2f%%", (double)value / 100);
	case UNIT_TIMESTAMP:
		return format_timestamp(at, value);
	default:
		return format_decimal(at, value, unit_widths[unit]);
	}
}

// The other value less the base.
static void print_difference(const struct table *table, const struct column *column, uint64_t base,
			     uint64_t other, int width, struct output *out)
{
	uint64_t size = other > base ? other - base : base - other;
	char sign = other < base ? '-' : '+', text[CELL_BYTES], duration[FORMAT_BYTES];

	if (shows_percent(table, column) && (!base || !other)) {
		strcpy(text, "N/A ");
	} else if (shows_percent(table, column)) {
		*format_change(text, base, other, width) = 0;
	} else if (column->unit == UNIT_SPREAD) {
		sprintf(text, "%c%.2f%%pt", sign, (double)size / 100);
	} else if (column->unit != UNIT_TIME && column->unit != UNIT_TIMESTAMP) {
		sprintf(text, "%c%" PRIu64, sign, size);
	} else if (size) {
		sprintf(text, "%c%s", sign, duration_text(duration, size));
	} else {
		strcpy(text, "0 us");
	}

	const char *color = out->color && size ? style_of_change(base, other) : "";

	output_printf(out, "%s%*s%s", color, width, text, *color ? STYLE_RESET : "");
}

static int difference_width(const struct table *table, const struct column *column)
{
	if (!table->options->policy.full)
		return DIFFERENCE_WIDTH;
	return shows_percent(table, column) || column->unit == UNIT_COUNT ? PERCENT_WIDTH :
									    DIFFERENCE_WIDTH;
}

static int width_of(const struct table *table, const struct column *column)
{
	if (!table->is_diff)
		return column_width(column);
	return table->options->policy.full * 2 * (unit_widths[column->unit] + 2) +
	       difference_width(table, column);
}

static void print_value(const struct table *table, enum unit unit, uint64_t value,
			struct output *out)
{
	if (unit == UNIT_TIME && !value && table->options->blank_zero_times)
		output_repeat(out, ' ', DURATION_WIDTH);
	else
		output_commit(out, format_value(output_reserve(out, CELL_BYTES), unit, value,
						out->color));
}

static char *text_of(const struct column *column, const void *subject)
{
	return subject ? column->text(subject) : xstrdup("-");
}

// Text stands in the middle of its column.
static char *centered_cell(const struct column *column, const void *subject)
{
	_cleanup_free_ char *text = column->text ? column->text(subject) :
						   xasprintf("%" PRIu64, column->value(subject));
	int room = MAX(column_width(column) - (int)strlen(text), 0);

	return xasprintf("%*s%s%*s", room / 2, "", text, room - room / 2, "");
}

static void print_cell(const struct table *table, const struct column *column, const void *subject,
		       struct output *out)
{
	_cleanup_free_ char *text = column->unit == UNIT_CPUS ? centered_cell(column, subject) :
								NULL;

	if (text)
		output_string(out, text);
	else
		print_value(table, column->unit, column->value(subject), out);
}

// Texts have no difference, so both are shown.
static void print_text_change(const struct table *table, const struct column *column,
			      const struct row *row, struct output *out)
{
	_cleanup_free_ char *base = text_of(column, row->subject);
	_cleanup_free_ char *other = text_of(column, row->other);
	_cleanup_free_ char *both = xasprintf("%s > %s", base, other);

	output_printf(out, "%*s", width_of(table, column), text_equal(base, other) ? base : both);
}

static void print_diff_cell(const struct table *table, const struct column *column,
			    const struct row *row, struct output *out)
{
	const void *sides[] = { row->subject, row->other };
	int width = difference_width(table, column);

	if (column->text) {
		print_text_change(table, column, row, out);
		return;
	}
	for (size_t i = 0; i < 2 && table->options->policy.full; i++) {
		// Counts leave their difference more room, in a column of the same width.
		if (column->unit == UNIT_COUNT) {
			output_printf(out, "%10" PRIu64 " ", value_of(column, sides[i]));
			width++;
		} else if (sides[i]) {
			print_value(table, column->unit, column->value(sides[i]), out);
			output_string(out, "  ");
		} else {
			output_printf(out, "%*s  ", unit_widths[column->unit], "-");
		}
	}
	print_difference(table, column, value_of(column, row->subject),
			 value_of(column, row->other), width, out);
}

static void print_heading_text(const struct table *table, const struct column *column, int width,
			       struct output *out)
{
	const struct report_options *options = table->options;
	bool full = table->is_diff && options->policy.full;
	// The first manual calls the count "Nr. called" only in a full diff.
	bool classic = options->classic && column->classic_heading && !options->fields &&
		       (full || column->unit != UNIT_COUNT);
	_cleanup_free_ char *heading = xasprintf(
		"%s%s", classic ? column->classic_heading : column->heading, full ? " (diff)" : "");

	output_printf(out, "%*s", width, heading);
}

static void print_aligned(const struct table *table, struct output *out)
{
	const char *gap = table->is_diff ? "   " : "  ";

	if (table->chosen) {
		for_each_chosen(column, table) {
			output_string(out, gap);
			print_heading_text(table, column, width_of(table, column), out);
		}
		output_printf(out, "%s%s\n", gap, table->name_heading);
		for_each_chosen(column, table) {
			output_string(out, gap);
			output_repeat(out, '=', width_of(table, column));
		}
		output_string(out, gap);
		output_repeat(out, '=', table->name_rule);
		output_string(out, "\n");
	}
	array_for_each(row, &table->rows) {
		for_each_chosen(column, table) {
			output_string(out, gap);
			if (table->is_diff)
				print_diff_cell(table, column, row, out);
			else
				print_cell(table, column, row->subject, out);
		}
		output_printf(out, "%s%-*s\n", gap, (int)table->name_width, row->name);
	}
}

// `subject` may be NULL. The text needs no escapes.
static void print_bare_text(const struct column *column, const void *subject, const char *quote,
			    struct output *out)
{
	_cleanup_free_ char *text = text_of(column, subject);

	output_printf(out, "%s%s%s", quote, text, quote);
}

static void print_csv(const struct table *table, struct output *out)
{
	output_string(out, "#");
	for_each_chosen(column, table) {
		print_heading_text(table, column, 0, out);
		output_string(out, ",");
	}
	output_printf(out, "%s\n", table->name_heading);
	array_for_each(row, &table->rows) {
		for_each_chosen(column, table) {
			if (table->is_diff)
				print_diff_cell(table, column, row, out);
			else if (column->text)
				print_bare_text(column, row->subject, "", out);
			else if (column->unit == UNIT_SPREAD)
				output_printf(out, "%.2f",
					      (double)column->value(row->subject) / 100);
			else
				output_printf(out, "%*" PRIu64,
					      column->unit == UNIT_TID ? unit_widths[UNIT_TID] : 0,
					      column->value(row->subject));
			output_string(out, ",");
		}

		_cleanup_free_ char *name = quote_csv(row->name);

		output_printf(out, "%s\n", name);
	}
}

static void print_json_number(const char *before, enum unit unit, uint64_t value,
			      struct output *out)
{
	if (unit == UNIT_SPREAD)
		output_printf(out, "%s%.2f", before, (double)value / 100);
	else
		output_printf(out, "%s%" PRIu64, before, value);
}

static void print_json_diff(const struct column *column, const struct row *row, struct output *out)
{
	const void *sides[] = { row->subject, row->other };
	uint64_t base = value_of(column, row->subject), other = value_of(column, row->other);

	for (size_t i = 0; i < 2; i++) {
		output_string(out, i ? ",\"other\":" : "{\"base\":");
		if (!sides[i])
			output_string(out, "null");
		else if (column->text)
			print_bare_text(column, sides[i], "\"", out);
		else
			print_json_number("", column->unit, i ? other : base, out);
	}
	if (!column->text)
		print_json_number(other < base ? ",\"difference\":-" : ",\"difference\":",
				  column->unit, MAX(base, other) - MIN(base, other), out);
	output_string(out, "}");
}

static void print_json(const struct table *table, struct output *out)
{
	output_string(out, "{");
	for (size_t i = 0; table->is_diff && i < 2; i++) {
		_cleanup_free_ char *path = quote_json(table->paths[i]);

		output_printf(out, "\"%s\":%s,", i ? "other" : "base", path);
	}
	output_string(out, "\"rows\":[");
	array_for_each(row, &table->rows) {
		_cleanup_free_ char *name = quote_json(row->name);

		output_printf(out, "%s\n{\"name\":%s", row == table->rows.items ? "" : ",", name);
		for_each_chosen(column, table) {
			output_printf(out, ",\"%s\":", column->name);
			if (table->is_diff)
				print_json_diff(column, row, out);
			else if (column->text)
				print_bare_text(column, row->subject, "\"", out);
			else
				print_json_number("", column->unit, column->value(row->subject),
						  out);
		}
		output_string(out, "}");
	}
	output_string(out, "\n]}\n");
}

void table_sort(struct table *table)
{
	if (table->rows.count)
		qsort_r(table->rows.items, table->rows.count, sizeof(struct row), compare_rows,
			table);
}

char *column_format(char *at, const struct column *column, const void *subject, bool color)
{
	if (column->unit != UNIT_CPUS)
		return format_value(at, column->unit, column->value(subject), color);

	_cleanup_free_ char *text = centered_cell(column, subject);

	return mempcpy(at, text, MIN(strlen(text), FORMAT_BYTES));
}

int column_width(const struct column *column)
{
	return column->unit == UNIT_CPUS ? (int)strlen(column->heading) : unit_widths[column->unit];
}

void table_print(struct table *table, struct output *out)
{
	table_sort(table);
	if (table->options->format == REPORT_JSON) {
		print_json(table, out);
	} else if (table->options->format == REPORT_CSV) {
		out->color = false;
		print_csv(table, out);
	} else {
		print_aligned(table, out);
	}
}
