// The reports that report() passes on, each to a file of its own.
#pragma once

#include "view/report.h"

// --task, and its older form, --threads.
struct error *report_threads_check(const struct report_options *options);
struct error *report_threads(struct selection *selection, const struct report_options *options,
			     struct output *out);

struct error *report_histogram(struct selection *selection, const struct report_options *options,
			       struct output *out);

// --fail-above: an ERROR_REGRESSION that lists what got worse, or NULL.
struct error *report_gate(struct profiled base, struct profiled other,
			  struct regression_limits limits);
