#include "analysis/histogram.h"

#include <string.h>

void histogram_deinit(struct histogram *histogram)
{
	free(histogram->counts);
	*histogram = (struct histogram){};
}

void histogram_include(struct histogram *histogram, unsigned bucket)
{
	unsigned first = bucket / BUCKETS_PER_POWER * BUCKETS_PER_POWER;
	unsigned end = first + BUCKETS_PER_POWER;

	if (histogram->size) {
		first = MIN(first, histogram->first);
		end = MAX(end, (unsigned)histogram->first + histogram->size);
	}
	if (end - first == histogram->size)
		return;

	uint64_t *counts = xcalloc(end - first, sizeof(*counts));

	if (histogram->size)
		memcpy(counts + (histogram->first - first), histogram->counts,
		       histogram->size * sizeof(*counts));
	free(histogram->counts);
	*histogram = (struct histogram){ counts, first, end - first };
}

void histogram_merge(struct histogram *histogram, const struct histogram *other)
{
	if (!other->size)
		return;
	histogram_include(histogram, other->first);
	histogram_include(histogram, other->first + other->size - 1);
	for (size_t i = 0; i < other->size; i++)
		histogram->counts[other->first - histogram->first + i] += other->counts[i];
}

static unsigned shift_of(unsigned bucket)
{
	return subtract_or_zero(bucket / BUCKETS_PER_POWER, 1);
}

uint64_t histogram_bucket_start(unsigned bucket)
{
	return (uint64_t)(bucket - shift_of(bucket) * BUCKETS_PER_POWER) << shift_of(bucket);
}

static uint64_t middle_of(unsigned bucket)
{
	return histogram_bucket_start(bucket) + (1ULL << shift_of(bucket)) / 2;
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned per_mille)
{
	uint64_t total = 0, seen = 0;

	for (size_t i = 0; i < histogram->size; i++)
		total += histogram->counts[i];
	for (size_t i = 0; i < histogram->size; i++) {
		seen += histogram->counts[i];
		if (seen && seen * 1000 >= total * per_mille)
			return middle_of(histogram->first + i);
	}
	return 0;
}
