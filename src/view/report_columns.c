#include "view/report_columns.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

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

static const cpu_set_t *cpus_of(const void *subject)
{
	static const cpu_set_t none;
	const struct placed *placed = ((const struct function_numbers *)subject)->placed;

	return placed ? &placed->cpus : &none;
}

// Takes over the parts.
static char *join_cpus(struct strings *parts)
{
	char *text = parts->count ? text_join(parts->items, parts->count, "/") : xstrdup("-");

	strings_deinit(parts);
	return text;
}

// In groups of 32, the highest first.
static char *cpu_mask(const void *subject)
{
	struct strings groups = {};

	for (int first = CPU_SETSIZE - 32; first >= 0; first -= 32) {
		uint32_t bits = 0;

		for (int bit = 0; bit < 32; bit++)
			bits |= (uint32_t)CPU_ISSET(first + bit, cpus_of(subject)) << bit;
		if (bits || groups.count)
			array_push(&groups, xasprintf("%08" PRIx32, bits));
	}
	return join_cpus(&groups);
}

static char *cpu_list(const void *subject)
{
	struct strings ranges = {};

	for (int first = 0, end; first < CPU_SETSIZE; first = end + 1) {
		for (end = first; end < CPU_SETSIZE && CPU_ISSET(end, cpus_of(subject));)
			end++;
		if (end > first)
			array_push(&ranges, end > first + 1 ? xasprintf("%d-%d", first, end - 1) :
							      xasprintf("%d", first));
	}
	return join_cpus(&ranges);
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
VALUE(cpu_count, CPU_COUNT(cpus_of(of)))
VALUE(off_cpu_time, of->placed ? of->placed->off_cpu : 0)
VALUE(median, profile_percentile(of->details, 500))
VALUE(percentile_90, profile_percentile(of->details, 900))
VALUE(percentile_99, profile_percentile(of->details, 990))
VALUE(percentile_999, profile_percentile(of->details, 999))

const struct column function_columns[] = {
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
	{ "cpu-count", "CPU Count", UNIT_CPUS, NEEDS_PLACEMENT, cpu_count, NULL },
	{ "cpu-mask", "CPU MASK", UNIT_CPUS, NEEDS_PLACEMENT, cpu_count, NULL, cpu_mask },
	{ "cpu-list", "CPU LIST", UNIT_CPUS, NEEDS_PLACEMENT, cpu_count, NULL, cpu_list },
	{ "offcpu", "Off CPU", UNIT_TIME, NEEDS_PLACEMENT, off_cpu_time, NULL },
	{ "p50", "p50", UNIT_TIME, NEEDS_HISTOGRAMS, median, NULL },
	{ "p90", "p90", UNIT_TIME, NEEDS_HISTOGRAMS, percentile_90, NULL },
	{ "p99", "p99", UNIT_TIME, NEEDS_HISTOGRAMS, percentile_99, NULL },
	{ "p999", "p999", UNIT_TIME, NEEDS_HISTOGRAMS, percentile_999, NULL },
};

const size_t function_column_count = ARRAY_SIZE(function_columns);
_Static_assert(ARRAY_SIZE(function_columns) < 32, "a set of columns is a uint32_t");

struct function_numbers function_numbers_of(const struct selection *selection,
					    const struct profile *profile, size_t row)
{
	return (struct function_numbers){
		&profile->rows[row],
		profile->details ? &profile->details[row] : NULL,
		selection->trace->catalog.functions.items[profile->rows[row].function].size,
		profile->placed ? &profile->placed[row] : NULL,
	};
}
