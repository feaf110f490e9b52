#include "view/tally.h"

#include <inttypes.h>

#include "base/quote.h"
#include "base/text.h"
#include "base/units.h"

struct layout {
	const char *title, *count_title, *sum_title; // the last is NULL if there is no such column
	const char *key, *count_key, *sum_key; // in CSV and JSON
	int width, sum_title_width;
	double unit; // of a time, or 0 for bytes
};

static const struct layout counts = { "METHOD", "# CALLS", NULL, "method", "calls", NULL, 50 };
static const struct layout microseconds = { "METHOD",  "# CALLS", "TIME (us)", "method", "calls",
					    "time_us", 50,	  8,	       NS_PER_US };
static const struct layout milliseconds = { "METHOD",  "# CALLS", "TIME (ms)", "method", "calls",
					    "time_ms", 50,	  8,	       NS_PER_MS };
static const struct layout objects = { "TYPE",	 "# ALLOCS", "# BYTES", "type",
				       "allocs", "bytes",    30,	12 };

static int compare_names(const struct tally_row *a, const struct tally_row *b)
{
	return strverscmp(a->name, b->name);
}

static int compare_counts(const void *left, const void *right)
{
	const struct tally_row *a = left, *b = right;

	return compare_values(a->count, b->count)     ?:
		       compare_values(a->sum, b->sum) ?:
							compare_names(a, b);
}

static int compare_sums(const void *left, const void *right)
{
	const struct tally_row *a = left, *b = right;

	return compare_values(a->sum, b->sum) ?: compare_counts(a, b);
}

// Pads by characters, not bytes.
static void print_padded(const char *text, size_t width, struct output *out)
{
	output_string(out, text);
	output_repeat(out, ' ', subtract_or_zero(width, text_count_characters(text)));
}

static void print_text(const struct layout *layout, const struct tally *rows, struct output *out)
{
	output_printf(out, "\n%-*s %8s", layout->width, layout->title, layout->count_title);
	if (layout->sum_title)
		output_printf(out, " %*s", layout->sum_title_width, layout->sum_title);
	output_string(out, "\n");
	array_for_each(row, rows) {
		_cleanup_free_ char *name = text_printable(row->name);

		print_padded(name, layout->width, out);
		output_printf(out, " %8" PRIu64, row->count);
		if (layout->unit)
			output_printf(out, " %6.2f", (double)row->sum / layout->unit);
		else if (layout->sum_title)
			output_printf(out, " %12" PRIu64, row->sum);
		output_string(out, "\n");
	}
}

// To the nanosecond.
static void print_exact_sum(const struct layout *layout, uint64_t sum, struct output *out)
{
	if (layout->unit)
		output_printf(out, "%.*f", layout == &milliseconds ? 6 : 3,
			      (double)sum / layout->unit);
	else
		output_printf(out, "%" PRIu64, sum);
}

// `table` is 0 if there is only one.
static void print_csv(const struct layout *layout, const struct tally *rows, unsigned table,
		      struct output *out)
{
	if (table <= 1)
		output_printf(out, "%s%s,%s%s%s\n", table ? "table," : "", layout->key,
			      layout->count_key, layout->sum_key ? "," : "", layout->sum_key ?: "");
	array_for_each(row, rows) {
		_cleanup_free_ char *name = quote_csv(row->name);

		if (table)
			output_printf(out, "%u,", table);
		output_printf(out, "%s,%" PRIu64 "%s", name, row->count,
			      layout->sum_key ? "," : "");
		if (layout->sum_key)
			print_exact_sum(layout, row->sum, out);
		output_string(out, "\n");
	}
}

static void print_json_rows(const struct layout *layout, const struct tally *rows,
			    struct output *out)
{
	array_for_each(row, rows) {
		_cleanup_free_ char *name = quote_json(row->name);

		output_printf(out, "%s{\"%s\":%s,\"%s\":%" PRIu64, row == rows->items ? "" : ",",
			      layout->key, name, layout->count_key, row->count);
		if (layout->sum_key) {
			output_printf(out, ",\"%s\":", layout->sum_key);
			print_exact_sum(layout, row->sum, out);
		}
		output_string(out, "}");
	}
}

void print_tally(const struct tally_subject *subject, struct tally *tally,
		 const struct tally_options *options, unsigned number, uint64_t span,
		 struct output *out)
{
	enum probe_mode mode = subject->mode;
	const struct layout *layout = mode == MODE_OBJECTS     ? &objects :
				      mode == MODE_COUNT       ? &counts :
				      options->in_milliseconds ? &milliseconds :
								 &microseconds;
	size_t shown = options->top ? MIN(options->top, tally->count) : tally->count;

	array_sort(tally, options->sorts_by_sum ? compare_sums : compare_counts);

	const struct tally rows = { shown ? tally->items + tally->count - shown : NULL, shown };

	if (options->format == PROBE_TEXT) {
		print_text(layout, &rows, out);
	} else if (options->format == PROBE_CSV) {
		print_csv(layout, &rows, options->repeats ? number : 0, out);
	} else {
		output_printf(out, "{\"pid\":%d,\"language\":\"%s\",\"seconds\":%.3f,\"rows\":[",
			      subject->pid, subject->language, (double)span / NS_PER_SECOND);
		print_json_rows(layout, &rows, out);
		output_string(out, "]}\n");
	}
}
