// The columns of a report on functions.
#pragma once

#include "analysis/profile.h"
#include "view/report_table.h"

// The subject of a row. It borrows from a profile.
struct function_numbers {
	const struct profile_row *sums;
	const struct profile_details *details; // NULL if the profile has none
	uint64_t size;
	const struct placed *placed; // NULL if the profile has none
};

struct function_numbers function_numbers_of(const struct selection *selection,
					    const struct profile *profile, size_t row);

// In the order in which they are printed. The first UFTRACE_COLUMNS are uftrace's.
extern const struct column function_columns[];
extern const size_t function_column_count;
enum { UFTRACE_COLUMNS = 19 };
