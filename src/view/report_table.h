// What the kinds of report share: choosing columns, sorting rows and printing them.
#pragma once

#include "view/fields.h"
#include "view/report.h"

enum unit { UNIT_TIME, UNIT_COUNT, UNIT_SPREAD, UNIT_TIMESTAMP, UNIT_TID, UNIT_CPUS };

// What a column needs from the profile, beyond sums.
enum needs { NEEDS_SPREADS = 1 << 0, NEEDS_HISTOGRAMS = 1 << 1, NEEDS_PLACEMENT = 1 << 2 };

struct column {
	const char *name;
	const char *heading;
	enum unit unit; // a spread is in hundredths of a percent
	unsigned needs;
	uint64_t (*value)(const void *subject);
	const char *classic_heading; // or NULL
	char *(*text)(const void *subject); // shown for the value, which still sorts; or NULL
};

struct row {
	const char *name;
	const void *subject; // for the columns' functions; NULL if it is only in the other trace
	const void *other; // in the other trace, or NULL
};

// Sorts by the row's name, where a column's index would be.
enum { SORT_BY_NAME = -1 };

struct table {
	const struct column *columns;
	size_t column_count;
	uint32_t chosen; // a bit for each column
	ARRAY(int) keys;
	const char *name_heading;
	size_t name_rule; // the length of the rule under that heading
	size_t name_width; // that names are padded to
	bool is_diff;
	const char *paths[2]; // of a diff's two traces
	const struct report_options *options;
	ARRAY(struct row) rows;
};

void table_deinit(struct table *table);
#define _cleanup_table_ _cleanup_(table_deinit)

#define for_each_chosen(column, table)                                    \
	for (const struct column *column = (table)->columns;              \
	     column < (table)->columns + (table)->column_count; column++) \
		if ((table)->chosen & 1U << (column - (table)->columns))

static inline struct field_table table_fields(const struct table *table)
{
	return (struct field_table){ table->columns, sizeof(struct column), table->column_count };
}

// Parses -s. `name_key` sorts by name. With a `prefix`, "avg" also means "PREFIX-avg".
struct error *table_parse_keys(struct table *table, const char *text, const char *name_key,
			       const char *prefix);

// Of the chosen columns and the keys.
unsigned table_needs(const struct table *table);

void table_sort(struct table *table);

// A column's value, outside a diff. It takes column_width() columns, or more if it must.
char *column_format(char *at, const struct column *column, const void *subject, bool color);
int column_width(const struct column *column);

// Sorts the rows, and prints them.
void table_print(struct table *table, struct output *out);
