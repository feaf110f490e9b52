// A distribution of durations in bounded memory: 32 buckets for each power of two, so the middle
// of a bucket is within 1.6% of anything in it. Only the powers in use take memory.
#pragma once

#include "base/common.h"

enum { BUCKET_BITS = 5, BUCKETS_PER_POWER = 1 << BUCKET_BITS };

// A zeroed one is empty.
struct histogram {
	uint64_t *counts;
	uint16_t first; // the number of counts[0]'s bucket
	uint16_t size;
};

void histogram_deinit(struct histogram *histogram);

// Makes room for a bucket.
void histogram_include(struct histogram *histogram, unsigned bucket);

static inline unsigned histogram_bucket(uint64_t value)
{
	unsigned shift = 63 - __builtin_clzll(value | BUCKETS_PER_POWER) - BUCKET_BITS;

	return shift * BUCKETS_PER_POWER + (value >> shift);
}

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
	unsigned bucket = histogram_bucket(value);

	if (unlikely(bucket - histogram->first >= histogram->size))
		histogram_include(histogram, bucket);
	histogram->counts[bucket - histogram->first]++;
}

void histogram_merge(struct histogram *histogram, const struct histogram *other);

// The least value that a bucket holds.
uint64_t histogram_bucket_start(unsigned bucket);

// The least value that at least `per_mille` thousandths of the values do not exceed.
uint64_t histogram_percentile(const struct histogram *histogram, unsigned per_mille);
