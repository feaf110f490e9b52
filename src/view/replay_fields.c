#include "view/replay_fields.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "trace/value_text.h"
#include "view/format.h"

#define BLANK_DURATION "          "

static inline char *put_duration(struct line_columns *columns, const struct line *line, char *at)
{
	// uftrace leaves a time of zero blank.
	if (line->has_duration &&
	    (likely(line->duration) || !(columns->selection->notes.style & VALUES_CLASSIC)))
		return format_duration(at, line->duration, columns->color);
	return unlikely(line->is_backtrace) ? put_literal(at, " backtrace") :
					      put_literal(at, BLANK_DURATION);
}

static inline char *put_tid(struct line_columns *columns, const struct line *line, char *at)
{
	if (unlikely(line->stream != columns->stream)) {
		int32_t tid = columns->selection->trace->catalog.streams.items[line->stream].tid;
		char *end =
			put_literal(format_decimal(put_literal(columns->tid, "["), tid, 7), "]");

		columns->stream = line->stream;
		columns->tid_length = end - columns->tid;
	}
	memcpy(at, columns->tid, 16);
	return at + columns->tid_length;
}

static char *put_address(struct line_columns *columns, const struct line *line, char *at)
{
	if (line->is_point)
		return at + sprintf(at, "%12s", "");
	return at + sprintf(at, "%12" PRIx64,
			    catalog_address(&columns->selection->trace->catalog, line->stream,
					    line->function));
}

static char *put_time(struct line_columns *columns, const struct line *line, char *at)
{
	return format_timestamp(at, line->time);
}

static char *put_delta(struct line_columns *columns, const struct line *line, char *at)
{
	uint64_t last = columns->last_times.items[line->stream];

	columns->last_times.items[line->stream] = line->time;
	return format_nonzero_duration(at, last ? subtract_or_zero(line->time, last) : 0,
				       columns->color);
}

static char *put_elapsed(struct line_columns *columns, const struct line *line, char *at)
{
	return format_nonzero_duration(
		at, subtract_or_zero(line->time, columns->selection->trace->origin),
		columns->color);
}

static char *put_task(struct line_columns *columns, const struct line *line, char *at)
{
	_cleanup_free_ char *name =
		text_printable(columns->selection->trace->catalog.streams.items[line->stream].name);

	return at + sprintf(at, "%15s", name);
}

static char *put_module(struct line_columns *columns, const struct line *line, char *at)
{
	const struct catalog *catalog = &columns->selection->trace->catalog;
	char **name = &columns->module_names.items[catalog->functions.items[line->function].module];

	if (!*name) {
		_cleanup_free_ char *start =
			xstrndup(path_name(catalog_module_of(catalog, line->function)), 16);

		*name = text_printable(start);
	}
	return at + sprintf(at, "%16s", line->is_point ? "" : *name);
}

enum { FIELD_DURATION = 1 << 0, FIELD_TID = 1 << 1, FIELD_TIME = 1 << 3, FIELD_ELAPSED = 1 << 5 };
// With -r and no -f, the time comes first.
#define TIME_FIRST (1U << 31)

// In the order of the columns. A heading is as wide as its column.
static const struct {
	const char *name;
	const char *heading;
	char *(*put)(struct line_columns *columns, const struct line *line, char *at);
} fields[] = {
	{ "duration", " DURATION ", put_duration }, { "tid", "   TID   ", put_tid },
	{ "addr", "   ADDRESS  ", put_address },    { "time", "     TIMESTAMP    ", put_time },
	{ "delta", " TIMEDELTA", put_delta },	    { "elapsed", "  ELAPSED ", put_elapsed },
	{ "task", "      TASK NAME", put_task },    { "module", "     MODULE NAME", put_module },
};

struct field_table line_column_table(void)
{
	return FIELD_TABLE(fields);
}

struct error *line_columns_choose(const char *text, const struct filter_options *filters,
				  uint32_t *chosen)
{
	*chosen = FIELD_DURATION | FIELD_TID;
	if (filters && (filters->start.set || filters->stop.set)) {
		*chosen |= filters->start.elapsed || filters->stop.elapsed ? FIELD_ELAPSED :
									     FIELD_TIME;
		*chosen |= text ? 0 : TIME_FIRST;
	}
	if (!text)
		return NULL;
	return fields_parse(FIELD_TABLE(fields), text, (1U << ARRAY_SIZE(fields)) - 1, chosen);
}

void line_columns_init(struct line_columns *columns, struct selection *selection, uint32_t chosen,
		       bool color)
{
	*columns =
		(struct line_columns){ .selection = selection, .chosen = chosen, .color = color };
	line_columns_grow(columns);
}

void line_columns_grow(struct line_columns *columns)
{
	const struct catalog *catalog = &columns->selection->trace->catalog;

	array_extend(&columns->last_times, catalog->streams.count);
	array_extend(&columns->module_names, catalog->modules.count);
	columns->stream = UINT32_MAX;
}

void line_columns_deinit(struct line_columns *columns)
{
	strings_deinit(&columns->module_names);
	array_free(&columns->last_times);
}

// Takes the next column out of `remaining`, and returns its index.
static size_t take_column(uint32_t *remaining)
{
	uint32_t candidates = *remaining & TIME_FIRST ? *remaining & (FIELD_TIME | FIELD_ELAPSED) :
							*remaining;
	size_t index = __builtin_ctz(candidates);

	*remaining &= ~(TIME_FIRST | 1U << index);
	return index;
}

void line_columns_print_heading(const struct line_columns *columns, struct output *out)
{
	if (!columns->chosen)
		return;
	output_string(out, "#");
	for (uint32_t remaining = columns->chosen; remaining;)
		output_printf(out, "%s ", fields[take_column(&remaining)].heading);
	output_string(out,
		      columns->selection->source_lines ? "  FUNCTION [SOURCE]\n" : "  FUNCTION\n");
}

void line_columns_print_blank(const struct line_columns *columns, struct output *out)
{
	for (uint32_t remaining = columns->chosen; remaining;)
		output_repeat(out, ' ', strlen(fields[take_column(&remaining)].heading) + 1);
	output_string(out, columns->chosen ? " | \n" : "\n");
}

char *line_columns_format(struct line_columns *columns, const struct line *line, char *at)
{
	if (likely(columns->chosen == (FIELD_DURATION | FIELD_TID))) {
		at = put_duration(columns, line, put_literal(at, " "));
		at = put_tid(columns, line, put_literal(at, " "));
	} else {
		for (uint32_t remaining = columns->chosen; remaining;)
			at = fields[take_column(&remaining)].put(columns, line,
								 put_literal(at, " "));
	}
	return columns->chosen ? put_literal(at, " | ") : at;
}
