// Tables of counts and times: by function, by thread, or between two traces.
#pragma once

#include "analysis/regressions.h"
#include "base/output.h"

enum report_average { AVERAGE_NONE, AVERAGE_TOTAL, AVERAGE_SELF };
enum report_subject { REPORT_FUNCTIONS, REPORT_TASKS, REPORT_THREADS };
enum report_format { REPORT_ALIGNED, REPORT_CSV, REPORT_JSON };

struct diff_policy {
	bool full; // shows both values beside their difference
	bool percent;
	bool absolute; // sorts by the size of the difference, whatever its sign
};

// "full,no-percent", for --diff-policy.
struct error *parse_diff_policy(const char *text, struct diff_policy *policy);

struct report_options {
	enum report_subject subject;
	enum report_average average;
	const char *fields; // the values of -f and -s, or NULL
	const char *sort;
	const char *histogram; // the function to show one of, or NULL
	enum report_format format;
	bool classic; // the headings of uftrace's first manual
	bool count_inherited;
	bool blank_zero_times;
	struct diff_policy policy;
	int sort_column; // 0 for the base, 1 for the other, 2 for the difference; -1 if not given
	bool has_gate; // a regression beyond the limits is an error
	struct regression_limits limits;
};

// Finds a mistake in the options before any work is done for them.
struct error *report_check(const struct report_options *options);

// `other` is the trace to compare with, or NULL.
struct error *report(struct selection *selection, struct selection *other,
		     const struct report_options *options, struct output *out);
