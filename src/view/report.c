#include "view/report.h"

#include <math.h>

#include "analysis/profile.h"
#include "base/log.h"
#include "base/text.h"
#include "view/report_table.h"

// The subject of a row.
struct function_numbers {
	const struct profile_row *sums;
	const struct profile_details *details;
	uint64_t size;
};

static uint64_t mean(const struct spread *spread, uint64_t calls)
{
	return calls ? spread->sum / calls : 0;
}

// As uftrace computes it: the standard error of the mean, as a share of the mean.
static uint64_t deviation(const struct spread *spread, uint64_t calls)
{
	if (!calls || !spread->sum)
		return 0;

	double count = (double)calls, average = (double)spread->sum / count;
	double variance = fmax(spread->squares / count - average * average, 0);

	return llround(10000 * sqrt(variance / count) / average);
}

static uint64_t percentile(const struct profile_details *details, unsigned per_mille)
{
	uint64_t estimate = histogram_percentile(&details->histogram, per_mille);

	return MIN(MAX(estimate, details->total.least), details->total.most);
}

#define VALUE(name, expression)                              \
	static uint64_t name(const void *subject)            \
	{                                                    \
		const struct function_numbers *of = subject; \
		return expression;                           \
	}

VALUE(total_time, of->sums->total)
VALUE(total_mean, mean(&of->details->total, of->sums->calls))
VALUE(total_least, of->details->total.least)
VALUE(total_most, of->details->total.most)
VALUE(self_time, of->sums->self)
VALUE(self_mean, mean(&of->details->self, of->sums->calls))
VALUE(self_least, of->details->self.least)
VALUE(self_most, of->details->self.most)
VALUE(call_count, of->sums->calls)
VALUE(function_size, of->size)
VALUE(total_deviation, deviation(&of->details->total, of->sums->calls))
VALUE(self_deviation, deviation(&of->details->self, of->sums->calls))
VALUE(total_least_start, of->details->total.least_start)
VALUE(total_most_start, of->details->total.most_start)
VALUE(self_least_start, of->details->self.least_start)
VALUE(self_most_start, of->details->self.most_start)
VALUE(median, percentile(of->details, 500))
VALUE(percentile_90, percentile(of->details, 900))
VALUE(percentile_99, percentile(of->details, 990))
VALUE(percentile_999, percentile(of->details, 999))

// In the order in which they are printed.
static const struct column columns[] = {
	{ "total", "Total time", UNIT_TIME, 0, total_time, NULL },
	{ "total-avg", "Total avg", UNIT_TIME, NEEDS_SPREADS, total_mean, "Avg total" },
	{ "total-min", "Total min", UNIT_TIME, NEEDS_SPREADS, total_least, "Min total" },
	{ "total-max", "Total max", UNIT_TIME, NEEDS_SPREADS, total_most, "Max total" },
	{ "self", "Self time", UNIT_TIME, 0, self_time, NULL },
	{ "self-avg", "Self avg", UNIT_TIME, NEEDS_SPREADS, self_mean, "Avg self" },
	{ "self-min", "Self min", UNIT_TIME, NEEDS_SPREADS, self_least, "Min self" },
	{ "self-max", "Self max", UNIT_TIME, NEEDS_SPREADS, self_most, "Max self" },
	{ "call", "Calls", UNIT_COUNT, 0, call_count, "Nr. called" },
	{ "size", "Size", UNIT_COUNT, 0, function_size, NULL },
	{ "total-stdv", "Total stdv", UNIT_SPREAD, NEEDS_SPREADS, total_deviation, NULL },
	{ "self-stdv", "Self stdv", UNIT_SPREAD, NEEDS_SPREADS, self_deviation, NULL },
	{ "total-min-ts", "Total min ts", UNIT_TIMESTAMP, NEEDS_SPREADS, total_least_start, NULL },
	{ "total-max-ts", "Total max ts", UNIT_TIMESTAMP, NEEDS_SPREADS, total_most_start, NULL },
	{ "self-min-ts", "Self min ts", UNIT_TIMESTAMP, NEEDS_SPREADS, self_least_start, NULL },
	{ "self-max-ts", "Self max ts", UNIT_TIMESTAMP, NEEDS_SPREADS, self_most_start, NULL },
	{ "p50", "p50", UNIT_TIME, NEEDS_HISTOGRAMS, median, NULL },
	{ "p90", "p90", UNIT_TIME, NEEDS_HISTOGRAMS, percentile_90, NULL },
	{ "p99", "p99", UNIT_TIME, NEEDS_HISTOGRAMS, percentile_99, NULL },
	{ "p999", "p999", UNIT_TIME, NEEDS_HISTOGRAMS, percentile_999, NULL },
};

enum { PERCENTILE_COLUMNS = 4 };

static const struct {
	const char *fields, *later_field;
	const char *sort, *prefix;
} defaults[] = {
	[AVERAGE_NONE] = { "total,self,call", "+none", "total", NULL },
	[AVERAGE_TOTAL] = { "total-avg,total-min,total-max", "+total-stdv", "avg", "total" },
	[AVERAGE_SELF] = { "self-avg,self-min,self-max", "+self-stdv", "avg", "self" },
};

struct error *parse_diff_policy(const char *text, struct diff_policy *policy)
{
	_cleanup_strings_ struct strings words = {};

	text_split(text, ",", &words);
	if (!words.count)
		array_push(&words, xstrdup(""));
	array_for_each(word, &words) {
		bool wanted = !text_starts_with(*word, "no-");
		const char *name = wanted ? *word : *word + strlen("no-");

		if (text_equal(name, "abs"))
			policy->absolute = wanted;
		else if (text_equal(name, "percent"))
			policy->percent = wanted;
		else if (text_equal(name, "full") || text_equal(name, "compact"))
			policy->full = wanted == text_equal(name, "full");
		else
			return error_hint(
				error_usage("unknown policy '%s'", *word),
				"choose from: abs, no-abs, percent, no-percent, compact, full");
	}
	return NULL;
}

static struct error *table_init(struct table *table, const struct report_options *options,
				bool is_diff)
{
	typeof(&defaults[0]) usual = &defaults[options->average];
	// Scripts written for uftrace expect its columns in "all", and no others.
	uint32_t all =
		(1U << (ARRAY_SIZE(columns) - (options->classic ? 0 : PERCENTILE_COLUMNS))) - 1;

	*table = (struct table){
		.columns = columns,
		.column_count = ARRAY_SIZE(columns),
		.name_heading = "Function",
		.name_rule = !options->classic ? 20 :
			     is_diff	       ? 36 :
						 39,
		.is_diff = is_diff,
		.options = options,
	};
	TRY(fields_parse(table_fields(table), usual->fields, all, &table->chosen));
	if (!options->classic)
		TRY(fields_parse(table_fields(table), usual->later_field, all, &table->chosen));
	if (options->fields)
		TRY(fields_parse(table_fields(table), options->fields, all, &table->chosen));
	return table_parse_keys(table, options->sort ?: usual->sort, "func", usual->prefix);
}

// One trace's numbers.
struct side {
	struct profile profile;
	struct function_numbers *numbers; // by row
};

static void side_deinit(struct side *side)
{
	profile_deinit(&side->profile);
	free(side->numbers);
}

static void add_rows(struct table *table, struct side *side, struct selection *selection,
		     bool is_other)
{
	unsigned needs = table_needs(table);
	_cleanup_map_ struct map rows = {};

	profile_init(&side->profile, selection,
		     (struct profile_options){ needs & NEEDS_SPREADS, needs & NEEDS_HISTOGRAMS,
					       table->options->count_inherited });
	side->numbers = xcalloc(side->profile.row_count, sizeof(*side->numbers));
	for (size_t i = 0; i < table->rows.count; i++)
		map_set_text(&rows, table->rows.items[i].name, i + 1);
	for (size_t i = 0; i < side->profile.row_count; i++) {
		const struct profile_row *sums = &side->profile.rows[i];

		if (!sums->seen)
			continue;

		const char *name = selection_name(selection, sums->function);
		size_t number = map_get_text(&rows, name);

		side->numbers[i] = (struct function_numbers){
			sums, needs ? &side->profile.details[i] : NULL,
			selection->trace->catalog.functions.items[sums->function].size
		};
		if (!number)
			array_push(&table->rows, (struct row){ .name = name });

		struct row *row = number ? &table->rows.items[number - 1] :
					   array_last(&table->rows);

		*(is_other ? &row->other : &row->subject) = &side->numbers[i];
	}
}

static void print_diff_source(const char *label, const struct trace *trace, struct output *out)
{
	_cleanup_free_ char *path = text_printable(trace->path);
	_cleanup_free_ char *command =
		text_printable(catalog_text(&trace->catalog, "command") ?: "?");

	output_printf(out, "#  %s: %s\t(from %s)\n", label, path, command);
}

struct error *report_check(const struct report_options *options)
{
	_cleanup_table_ struct table table = {};

	if (options->subject != REPORT_FUNCTIONS)
		return report_threads(NULL, options, NULL);
	return table_init(&table, options, false);
}

struct error *report(struct selection *selection, struct selection *other,
		     const struct report_options *given, struct output *out)
{
	_cleanup_(side_deinit) struct side base = {}, compared = {};
	_cleanup_table_ struct table table = {};
	struct report_options options = *given;

	if (options.subject != REPORT_FUNCTIONS)
		return report_threads(selection, &options, out);
	if (options.sort_column < 0)
		options.sort_column = options.classic && options.policy.full ? 0 : 2;
	if (options.average && options.fields && *options.fields != '+')
		log_warning(
			"-f replaces the fields of --avg-total and --avg-self; -f +FIELD adds to them");
	TRY(table_init(&table, &options, other));
	add_rows(&table, &base, selection, false);
	if (other)
		add_rows(&table, &compared, other, true);
	if (other && !options.csv) {
		output_string(out, "#\n# uftrace diff\n");
		print_diff_source("[0] base", selection->trace, out);
		print_diff_source("[1] diff", other->trace, out);
		output_string(out, "#\n");
	}
	table_print(&table, out);
	return NULL;
}
