#include "record/describe.h"

#include <inttypes.h>

#include "base/units.h"
#include "record/machine.h"

static void set_property(void *writer, const char *key, const char *value)
{
	trace_writer_set(writer, key, "%s", value);
}

void describe_recorder(struct trace_writer *writer, const struct record_options *options,
		       clockid_t clock)
{
	time_t now = time(NULL);
	char date[32];

	set_property(writer, "version", options->version);
	trace_writer_set(writer, "date", "%.24s", ctime_r(&now, date));
	set_property(writer, "command", options->command_line);
	set_property(writer, "pattern", options->filters.match == MATCH_GLOB ? "glob" : "regex");
	trace_writer_set(writer, "clock", "%d", clock);
	trace_writer_set(writer, "utc_offset", "%" PRIu64,
			 subtract_or_zero(clock_now(CLOCK_REALTIME), clock_now(clock)));
	machine_describe(set_property, writer);
}
