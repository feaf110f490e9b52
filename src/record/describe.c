#include "record/describe.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "record/machine.h"

static void set_property(void *writer, const char *key, const char *value)
{
	trace_writer_set(writer, key, "%s", value);
}

static void describe_values(struct trace_writer *writer, const struct value_options *values,
			    char option, const char *key)
{
	ARRAY(char *) specs = {};

	array_for_each(rule, &values->rules) {
		if (rule->option == option)
			array_push(&specs, (char *)rule->text);
	}

	_cleanup_free_ char *joined = text_join(specs.items, specs.count, ";");

	if (specs.count)
		trace_writer_set(writer, key, "%s", joined);
	array_free(&specs);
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
	describe_values(writer, &options->values, 'A', "arguments");
	describe_values(writer, &options->values, 'R', "return_values");
	if (options->values.known)
		trace_writer_set(writer, "auto_args", "true");
	trace_writer_set(writer, "clock", "%d", clock);
	trace_writer_set(writer, "utc_offset", "%" PRIu64,
			 subtract_or_zero(clock_now(CLOCK_REALTIME), clock_now(clock)));
	machine_describe(set_property, writer);
}
