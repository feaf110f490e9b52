#include "view/flow_lines.h"

#include <inttypes.h>

#include "base/quote.h"
#include "base/text.h"
#include "base/units.h"
#include "view/format.h"

enum { COLUMNS_BYTES = 5 * FORMAT_BYTES };

void flow_print_heading(enum probe_format format, struct output *out)
{
	if (format == PROBE_TEXT)
		output_string(out, "CPU PID    TID    TIME(us) METHOD\n");
	if (format == PROBE_CSV)
		output_string(out, "cpu,pid,tid,time_us,depth,event,method,lost\n");
}

char *flow_spell(enum probe_format format, const char *name)
{
	static char *(*const spellers[])(const char *) = {
		[PROBE_TEXT] = text_printable,
		[PROBE_CSV] = quote_csv,
		[PROBE_JSON] = quote_json,
	};

	return spellers[format](name);
}

// Ends the text from `start` to `end` as a left-aligned column, with its separator.
static char *end_column(const char *start, char *end, size_t width, char separator)
{
	while (end < start + width)
		*end++ = ' ';
	*end++ = separator;
	return end;
}

static char *put_column(char *at, uint64_t value, size_t width, char separator)
{
	return end_column(at, format_decimal(at, value, 1), width, separator);
}

static char *put_microseconds(char *at, uint64_t time, size_t width, char separator)
{
	char *end = put_literal(format_decimal(at, time / NS_PER_US, 1), ".");

	return end_column(at, format_three_digits(end, time % NS_PER_US), width, separator);
}

// Up to the indentation, or the depth.
static void print_columns(enum probe_format format, const struct flow_line *line,
			  struct output *out)
{
	static const char *const no_cpu[] = {
		[PROBE_TEXT] = "-   ",
		[PROBE_CSV] = ",",
		[PROBE_JSON] = "null,",
	};
	bool pads = format == PROBE_TEXT;
	char separator = pads ? ' ' : ',';
	char *at = output_reserve(out, 2L * COLUMNS_BYTES);

	if (format == PROBE_JSON)
		at = put_literal(at, "{\"cpu\":");
	at = line->cpu < 0 ? stpcpy(at, no_cpu[format]) :
			     put_column(at, line->cpu, pads ? 3 : 0, separator);
	if (format == PROBE_JSON)
		at = put_literal(at, "\"pid\":");
	at = put_column(at, (uint32_t)line->pid, pads ? 6 : 0, separator);
	if (format == PROBE_JSON)
		at = put_literal(at, "\"tid\":");
	at = put_column(at, (uint32_t)line->tid, pads ? 6 : 0, separator);
	if (format == PROBE_JSON)
		at = put_literal(at, "\"time_us\":");
	at = put_microseconds(at, line->time, pads ? 8 : 0, separator);
	if (format == PROBE_JSON)
		at = put_literal(at, "\"depth\":");
	output_commit(out, pads ? at : put_column(at, line->level, 0, ','));
	if (pads)
		output_repeat(out, ' ', 2 * (size_t)line->level);
}

void flow_print_call(enum probe_format format, const struct flow_line *line, unsigned kind,
		     const char *spelled, struct output *out)
{
	static const struct {
		const char *before, *after;
	} forms[][FLOW_UNSEEN_END + 1] = {
		[PROBE_TEXT] = { { "-> ", "\n" }, { "<- ", "\n" }, { "<- ", " (ended unseen)\n" } },
		[PROBE_CSV] = { { "entry,", ",\n" }, { "return,", ",\n" }, { "unseen,", ",\n" } },
		[PROBE_JSON] = { { "\"event\":\"entry\",\"method\":", "}\n" },
				 { "\"event\":\"return\",\"method\":", "}\n" },
				 { "\"event\":\"unseen\",\"method\":", "}\n" } },
	};

	print_columns(format, line, out);
	output_string(out, forms[format][kind].before);
	output_string(out, spelled);
	output_string(out, forms[format][kind].after);
}

void flow_print_loss(enum probe_format format, const struct flow_line *line, uint64_t events,
		     struct output *out)
{
	static const char *const forms[][2] = {
		[PROBE_TEXT] = { "!! ", " events lost here\n" },
		[PROBE_CSV] = { "lost,,", "\n" },
		[PROBE_JSON] = { "\"event\":\"lost\",\"lost\":", "}\n" },
	};

	print_columns(format, line, out);
	output_printf(out, "%s%" PRIu64 "%s", forms[format][0], events, forms[format][1]);
}
