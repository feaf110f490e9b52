#include "analysis/regressions.h"

enum { SMALLEST_PART = 100 };

static bool has_grown(uint64_t before, uint64_t after, uint64_t whole, double share)
{
	return after > before &&
	       (double)(after - before) / (double)(before ?: MAX(whole, 1)) > share;
}

static int compare_regressions(const void *left, const void *right)
{
	const struct regression *a = left, *b = right;

	return compare_values(a->is_in_calls, b->is_in_calls)			  ?:
		       compare_values(b->after - b->before, a->after - a->before) ?:
		       strcmp(a->name, b->name);
}

void regressions_find(struct regressions *found, struct profiled before, struct profiled after,
		      struct regression_limits limits)
{
	struct profile_stream earlier = profile_sum(before.profile),
			      later = profile_sum(after.profile);
	static const struct profile_row absent;
	_cleanup_map_ struct map old_rows = {};

	*found = (struct regressions){};
	for (size_t i = 0; i < before.profile->row_count; i++) {
		const struct profile_row *row = &before.profile->rows[i];

		map_set_text(&old_rows, selection_name(before.selection, row->function),
			     (uintptr_t)row);
	}
	for (size_t i = 0; i < after.profile->row_count; i++) {
		const struct profile_row *row = &after.profile->rows[i];
		const char *name = selection_name(after.selection, row->function);
		const struct profile_row *old =
			(const struct profile_row *)map_get_text(&old_rows, name) ?: &absent;
		bool takes_time = row->total * SMALLEST_PART >= later.time;

		// Its time is in its callers', and its count is the machine's doing.
		if (after.selection->trace->catalog.functions.items[row->function].kind ==
		    FUNCTION_SCHEDULE)
			continue;
		if (takes_time && subtract_or_zero(row->total, old->total) > limits.noise &&
		    has_grown(old->total, row->total, earlier.time, limits.share))
			array_push(found,
				   (struct regression){ name, false, old->total, row->total });
		if ((takes_time || row->calls * SMALLEST_PART >= later.calls) &&
		    has_grown(old->calls, row->calls, earlier.calls, limits.share))
			array_push(found,
				   (struct regression){ name, true, old->calls, row->calls });
	}
	array_sort(found, compare_regressions);
}
