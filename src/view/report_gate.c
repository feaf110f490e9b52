// report --diff OTHER --fail-above: the regressions, as an error.
#include <inttypes.h>
#include <sys/wait.h>

#include "base/log.h"
#include "view/format.h"
#include "view/report_kinds.h"

enum { MOST_LISTED = 20, CHANGE_WIDTH = 8 };

static char *describe_amount(const struct regression *regression, uint64_t amount)
{
	char time[FORMAT_BYTES];

	if (regression->is_in_calls)
		return xasprintf("%" PRIu64, amount);
	return xstrdup(amount ? duration_text(time, amount) : "0");
}

static struct error *list_regression(struct error *err, const struct regression *regression)
{
	_cleanup_free_ char *before = describe_amount(regression, regression->before);
	_cleanup_free_ char *after = describe_amount(regression, regression->after);
	char change[FORMAT_BYTES] = "new";

	if (regression->before)
		*format_change(change, regression->before, regression->after, CHANGE_WIDTH) = 0;
	return error_hint(err, "%s: %s %s -> %s (%s)", regression->name,
			  regression->is_in_calls ? "calls" : "total time", before, after, change);
}

// 0 if it is not known.
static uint64_t unix_start(const struct trace *trace)
{
	uint64_t offset = catalog_number(&trace->catalog, "utc_offset");

	return catalog_text(&trace->catalog, "utc_offset") ? offset + trace->origin : 0;
}

// A gate must not open because a trace is empty, or holds less than the run.
static struct error *check_comparable(struct profiled side)
{
	const struct trace *trace = side.selection->trace;

	if (!profile_sum(side.profile).calls)
		return error_hint(error_new("--fail-above: %s has no calls to compare",
					    trace->path),
				  "record it again, or check the filters");
	if (trace_has_gaps(trace))
		return error_hint(error_new("--fail-above: %s lacks a part of its run",
					    trace->path),
				  "record it again");
	return NULL;
}

// A program that crashed half way looks fast. One that is always ended by a signal is comparable.
static struct error *check_endings(const struct trace *before, const struct trace *after)
{
	int expected = (int)catalog_number(&before->catalog, "exit_status") & ~WCOREFLAG;
	int status = (int)catalog_number(&after->catalog, "exit_status") & ~WCOREFLAG;

	if (status == expected || !catalog_text(&before->catalog, "exit_status") ||
	    !catalog_text(&after->catalog, "exit_status"))
		return NULL;
	if (WIFSIGNALED(status))
		return error_hint(
			error_new("--fail-above: the program of %s was killed by signal %d (%s)",
				  after->path, WTERMSIG(status), strsignal(WTERMSIG(status))),
			"record a run that ends as that of %s did", before->path);
	log_warning("the programs of %s and %s ended differently", before->path, after->path);
	log_detail("one may have stopped early; `info` gives each exit status");
	return NULL;
}

struct error *report_gate(struct profiled base, struct profiled other,
			  struct regression_limits limits)
{
	const struct trace *before = base.selection->trace, *after = other.selection->trace;
	struct regressions found;

	TRY(check_comparable(base));
	TRY(check_comparable(other));
	TRY(check_endings(before, after));
	if (unix_start(after) && unix_start(after) < unix_start(before)) {
		log_warning("--fail-above takes %s for the new run, but it is older than %s",
			    after->path, before->path);
		log_detail("give the baseline to -d, and the run to be judged to --diff");
	}
	regressions_find(&found, base, other, limits);
	if (!found.count)
		return NULL;

	struct error *err = error_create(ERROR_REGRESSION, "%s is over %g%% worse than %s",
					 after->path, limits.share * 100, before->path);

	for (size_t i = 0; i < MIN(found.count, MOST_LISTED); i++)
		err = list_regression(err, &found.items[i]);
	if (found.count > MOST_LISTED)
		err = error_hint(err, "and %zu more", found.count - MOST_LISTED);
	array_free(&found);
	return err;
}
