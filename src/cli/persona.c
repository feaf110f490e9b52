#include "cli/persona.h"

#include "base/file.h"
#include "base/text.h"
#include "trace/value_text.h"

#define FEATURES " ( x86_64 demangle zstd )"

static const struct persona callsight = {
	.name = "callsight",
	.version = CALLSIGHT_VERSION FEATURES,
	.warning_prefix = "callsight: warning",
	.directory = "callsight.data",
	.fallback_directory = "uftrace.data",
	.diff_policy = { .full = true, .percent = true },
	.classic_reports = true,
	.own_commands = true,
};

static const struct persona uftrace = {
	.name = "uftrace",
	.version = "v" CALLSIGHT_VERSION FEATURES,
	.warning_prefix = "WARN",
	.directory = "uftrace.data",
	.diff_policy = { .absolute = true },
	.lenient = true,
	.uftrace_statuses = true,
	.uftrace_counts = true,
	.nest_fibers = true,
	.unix_times = true,
	.value_style = VALUES_CLASSIC,
};

const struct persona *persona_for(const char *invoked_as)
{
	return text_equal(path_name(invoked_as), uftrace.name) ? &uftrace : &callsight;
}
