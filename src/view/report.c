#include "view/report.h"

#include "analysis/summary.h"
#include "base/log.h"
#include "base/text.h"
#include "view/report_columns.h"
#include "view/report_kinds.h"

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
	uint32_t all = (1U << (options->classic ? function_column_count : UFTRACE_COLUMNS)) - 1;

	*table = (struct table){
		.columns = function_columns,
		.column_count = function_column_count,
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

// What the table needs, less what this trace cannot give. Warns of that, unless all was asked for.
static unsigned settle_needs(const struct table *table, const struct selection *selection)
{
	unsigned needs = table_needs(table);
	bool has_all = text_equal(table->options->fields ?: "", "all");

	if ((needs & NEEDS_PLACEMENT) && selection->summary) {
		needs &= ~NEEDS_PLACEMENT;
		if (!has_all)
			log_warning("offcpu and the cpu- fields need events, and %s is a summary",
				    selection->trace->path);
	}
	// Compensation moves the calls in time, and not the scheduler's events.
	if ((needs & NEEDS_PLACEMENT) && selection->rules.compensate) {
		needs &= ~NEEDS_PLACEMENT;
		if (!has_all)
			log_warning("offcpu and the cpu- fields stay empty with --compensate");
	}
	if ((needs & NEEDS_PLACEMENT) && !has_all && !trace_has_scheduler(selection->trace)) {
		log_warning("%s has no scheduler events, which offcpu and the cpu- fields need",
			    selection->trace->path);
		log_detail("`record -E linux:schedule` records them, or says why it cannot");
	}
	return needs;
}

static void add_rows(struct table *table, struct side *side, struct selection *selection,
		     bool is_other, struct map *rows)
{
	unsigned needs = settle_needs(table, selection);

	profile_init(&side->profile, selection,
		     (struct profile_options){ needs & NEEDS_SPREADS, needs & NEEDS_HISTOGRAMS,
					       table->options->count_inherited,
					       needs & NEEDS_PLACEMENT });
	side->numbers = xcalloc(side->profile.row_count, sizeof(*side->numbers));
	for (size_t i = 0; i < side->profile.row_count; i++) {
		const struct profile_row *sums = &side->profile.rows[i];

		if (!sums->seen)
			continue;

		const char *name = selection_name(selection, sums->function);
		size_t number = map_get_text(rows, name);

		side->numbers[i] = function_numbers_of(selection, &side->profile, i);
		if (!number) {
			array_push(
				&table->rows,
				(struct row){ .name = selection_label(selection, sums->function) });
			map_set_text(rows, name, table->rows.count);
		}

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

static struct error *report_functions(struct selection *selection, struct selection *other,
				      const struct report_options *given, struct output *out)
{
	_cleanup_(side_deinit) struct side base = {}, compared = {};
	_cleanup_table_ struct table table = {};
	_cleanup_map_ struct map rows = {}; // by name, which stays the same when a function moves
	struct report_options options = *given;

	if (options.sort_column < 0)
		options.sort_column = options.classic && options.policy.full ? 0 : 2;
	if (options.average && options.fields && *options.fields != '+')
		log_warning(
			"-f replaces the fields of --avg-total and --avg-self; -f +FIELD adds to them");
	TRY(table_init(&table, &options, other));
	if (selection->source_lines && options.format == REPORT_ALIGNED)
		table.name_heading = "Function [Source]";
	if (table_needs(&table) & (NEEDS_SPREADS | NEEDS_HISTOGRAMS)) {
		TRY(summary_check_unfiltered(selection, "means, extremes and percentiles"));
		TRY(summary_check_unfiltered(other, "means, extremes and percentiles"));
	}
	add_rows(&table, &base, selection, false, &rows);
	if (other) {
		add_rows(&table, &compared, other, true, &rows);
		table.paths[0] = selection->trace->path;
		table.paths[1] = other->trace->path;
	}
	if (other && options.format == REPORT_ALIGNED) {
		output_string(out, "#\n# uftrace diff\n");
		print_diff_source("[0] base", selection->trace, out);
		print_diff_source("[1] diff", other->trace, out);
		output_string(out, "#\n");
	}
	table_print(&table, out);
	if (!other || !options.has_gate)
		return NULL;
	output_flush(out); // so that the gate's warnings follow the table
	return report_gate((struct profiled){ selection, &base.profile },
			   (struct profiled){ other, &compared.profile }, options.limits);
}

struct error *report_check(const struct report_options *options)
{
	_cleanup_table_ struct table table = {};

	if (options->subject != REPORT_FUNCTIONS)
		return report_threads_check(options);
	return table_init(&table, options, false);
}

struct error *report(struct selection *selection, struct selection *other,
		     const struct report_options *options, struct output *out)
{
	if (options->subject != REPORT_FUNCTIONS || options->histogram)
		TRY(summary_check_unfiltered(selection, "threads and histograms"));
	if (options->subject != REPORT_FUNCTIONS)
		return report_threads(selection, options, out);
	if (options->histogram)
		return report_histogram(selection, options, out);
	return report_functions(selection, other, options, out);
}
