// report --histogram: how the total times of one function's calls are spread.
#include <inttypes.h>

#include "analysis/lookup.h"
#include "analysis/profile.h"
#include "base/quote.h"
#include "base/text.h"
#include "view/format.h"
#include "view/report_kinds.h"

enum { MOST_BARS = 24, BAR_WIDTH = 40 };

// The calls that took at least `from` and less than `to`.
struct bar {
	uint64_t from, to, calls;
};

struct chart {
	const char *name;
	uint64_t calls;
	const struct profile_details *details;
	size_t bar_count;
	struct bar bars[MOST_BARS];
};

// A bar is a power of two of the histogram's buckets, so its count is exact.
static void make_bars(struct chart *chart)
{
	const struct histogram *histogram = &chart->details->histogram;
	unsigned first = histogram_bucket(chart->details->total.least);
	unsigned last = histogram_bucket(chart->details->total.most), group = 1;

	while (last / group - first / group >= MOST_BARS)
		group *= 2;
	for (unsigned bucket = first; bucket <= last; bucket++) {
		struct bar *bar = &chart->bars[bucket / group - first / group];

		bar->from = histogram_bucket_start(bucket / group * group);
		bar->to = histogram_bucket_start((bucket / group + 1) * group);
		bar->calls += histogram->counts[bucket - histogram->first];
	}
	chart->bar_count = last / group - first / group + 1;
}

static void print_time(const char *label, uint64_t time, struct output *out)
{
	output_string(out, label);
	output_commit(out, format_duration(output_reserve(out, FORMAT_BYTES), time, out->color));
}

static void print_aligned(const struct chart *chart, struct output *out)
{
	uint64_t tallest = 1, so_far = 0;

	output_printf(out, "# Total time of '%s': %" PRIu64 " call%s\n", chart->name, chart->calls,
		      chart->calls == 1 ? "" : "s");
	print_time("# min ", chart->details->total.least, out);
	print_time(", p50 ", profile_percentile(chart->details, 500), out);
	print_time(", p99 ", profile_percentile(chart->details, 990), out);
	print_time(", max ", chart->details->total.most, out);
	output_string(out, "\n        From       Below       Calls    So far\n"
			   "  ==========  ==========  ==========  ========\n");
	for (size_t i = 0; i < chart->bar_count; i++)
		tallest = MAX(tallest, chart->bars[i].calls);
	for (const struct bar *bar = chart->bars; bar < chart->bars + chart->bar_count; bar++) {
		so_far += bar->calls;

		// Rounded down, so that 100% is said only when it is true.
		uint64_t hundredths = so_far * 10000 / chart->calls;

		print_time("  ", bar->from, out);
		print_time("  ", bar->to, out);
		output_printf(out, "  %10" PRIu64 "  %7.2f%%%s", bar->calls,
			      (double)hundredths / 100, bar->calls ? "  " : "");
		// Rounded up: a lone slow call is what one looks for.
		output_repeat(out, '#', (bar->calls * BAR_WIDTH + tallest - 1) / tallest);
		output_string(out, "\n");
	}
}

static void print_csv(const struct chart *chart, struct output *out)
{
	output_string(out, "#From,Below,Calls\n");
	for (const struct bar *bar = chart->bars; bar < chart->bars + chart->bar_count; bar++)
		output_printf(out, "%" PRIu64 ",%" PRIu64 ",%" PRIu64 "\n", bar->from, bar->to,
			      bar->calls);
}

static void print_json(const struct chart *chart, struct output *out)
{
	_cleanup_free_ char *name = quote_json(chart->name);

	output_printf(out, "{\"name\":%s,\"rows\":[", name);
	for (const struct bar *bar = chart->bars; bar < chart->bars + chart->bar_count; bar++)
		output_printf(out,
			      "%s\n{\"from\":%" PRIu64 ",\"below\":%" PRIu64 ",\"call\":%" PRIu64
			      "}",
			      bar == chart->bars ? "" : ",", bar->from, bar->to, bar->calls);
	output_string(out, "\n]}\n");
}

struct error *report_histogram(struct selection *selection, const struct report_options *options,
			       struct output *out)
{
	static void (*const printers[])(const struct chart *chart, struct output *out) = {
		[REPORT_ALIGNED] = print_aligned,
		[REPORT_CSV] = print_csv,
		[REPORT_JSON] = print_json,
	};
	uint32_t function;

	TRY(lookup_function(selection, options->histogram, &function));

	_cleanup_profile_ struct profile profile;
	struct chart chart = { .name = selection_name(selection, function) };

	profile_init(&profile, selection,
		     (struct profile_options){ .histograms = true,
					       .count_inherited = options->count_inherited });
	for (size_t i = 0; i < profile.row_count; i++) {
		if (profile.rows[i].calls &&
		    text_equal(selection_name(selection, profile.rows[i].function), chart.name)) {
			chart.calls = profile.rows[i].calls;
			chart.details = &profile.details[i];
			make_bars(&chart);
			printers[options->format](&chart, out);
			return NULL;
		}
	}
	return lookup_no_calls(selection, options->histogram);
}
