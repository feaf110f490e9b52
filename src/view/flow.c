#include "view/flow.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "base/quote.h"
#include "base/text.h"
#include "base/units.h"
#include "probe/names.h"
#include "view/format.h"

enum { COLUMNS_BYTES = 5 * FORMAT_BYTES };

struct flow {
	const struct probe_session *session;
	struct probe_names names;
	enum probe_format format;
	struct output *out;
	// Each holds one more than a level. A fiber keeps the level of the call that started it.
	struct map fiber_levels;
	struct map thread_levels; // where the thread's next call would be
	bool has_events;
};

static uint32_t level_of(struct flow *flow, const struct flow_event *event)
{
	uint32_t base = 0;

	if (event->fiber) {
		bool is_new =
			!map_get(&flow->fiber_levels, event->fiber) ||
			(event->kind == FLOW_ENTRY && !event->depth &&
			 map_get(&flow->thread_levels, ~(uint64_t)event->tid) != event->fiber);

		if (is_new)
			map_set(&flow->fiber_levels, event->fiber,
				map_get(&flow->thread_levels, event->tid) ?: 1);
		base = map_get(&flow->fiber_levels, event->fiber) - 1;
	}
	if (plan_follows_fibers(&flow->session->plan)) {
		map_set(&flow->thread_levels, event->tid,
			1 + base + event->depth + (event->kind == FLOW_ENTRY));
		map_set(&flow->thread_levels, ~(uint64_t)event->tid, event->fiber ?: 1);
	}
	return base + event->depth;
}

// Left-aligned, and followed by the separator.
static char *put_column(char *at, uint64_t value, size_t width, char separator)
{
	char *end = format_decimal(at, value, 1);

	while (end < at + width)
		*end++ = ' ';
	*end++ = separator;
	return end;
}

static char *put_microseconds(char *at, uint64_t time, size_t width, char separator)
{
	char *end = format_decimal(at, time / NS_PER_US, 1);

	*end++ = '.';
	for (unsigned digit = 100; digit; digit /= 10)
		*end++ = (char)('0' + time / digit % 10);
	while (end < at + width)
		*end++ = ' ';
	*end++ = separator;
	return end;
}

static void print_columns(struct flow *flow, const struct flow_event *event)
{
	bool pads = flow->format == PROBE_TEXT;
	char separator = pads ? ' ' : ',';
	uint64_t time = event->time - flow->session->started;
	char *at = output_reserve(flow->out, COLUMNS_BYTES);

	if (flow->format == PROBE_JSON)
		at = put_literal(at, "{\"cpu\":");
	at = put_column(at, event->cpu, pads ? 3 : 0, separator);
	if (flow->format == PROBE_JSON)
		at = put_literal(at, "\"pid\":");
	at = put_column(at, flow->session->target.pid, pads ? 6 : 0, separator);
	if (flow->format == PROBE_JSON)
		at = put_literal(at, "\"tid\":");
	at = put_column(at, event->tid, pads ? 6 : 0, separator);
	if (flow->format == PROBE_JSON)
		at = put_literal(at, "\"time_us\":");
	output_commit(flow->out, put_microseconds(at, time, pads ? 8 : 0, separator));
}

static void print_loss(struct flow *flow, const struct flow_event *event, uint32_t level)
{
	static const char *const forms[] = {
		[PROBE_CSV] = ",lost,,",
		[PROBE_JSON] = ",\"event\":\"lost\",\"lost\":",
	};

	print_columns(flow, event);
	if (flow->format == PROBE_TEXT) {
		output_repeat(flow->out, ' ', 2 * (size_t)level);
		output_printf(flow->out, "!! %" PRIu32 " events lost here\n", event->lost);
	} else {
		output_printf(flow->out, "%s%" PRIu32 "%s%" PRIu32 "%s\n",
			      flow->format == PROBE_JSON ? "\"depth\":" : "", level,
			      forms[flow->format], event->lost,
			      flow->format == PROBE_JSON ? "}" : "");
	}
}

static const char *spelled(const struct flow *flow, struct probe_name *name)
{
	static char *(*const spellers[])(const char *) = {
		[PROBE_TEXT] = text_printable,
		[PROBE_CSV] = quote_csv,
		[PROBE_JSON] = quote_json,
	};

	name->printable = name->printable ?: spellers[flow->format](name->text);
	return name->printable;
}

static void print_event(void *context, const struct flow_event *event)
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
	struct flow *flow = context;
	struct output *out = flow->out;
	unsigned kind = event->kind > FLOW_UNSEEN_END ? FLOW_RETURN : event->kind;
	uint32_t level = level_of(flow, event);

	flow->has_events = true;
	if (event->lost)
		print_loss(flow, event, level);
	print_columns(flow, event);
	if (flow->format == PROBE_TEXT) {
		output_repeat(out, ' ', 2 * (size_t)level);
	} else {
		output_string(out, flow->format == PROBE_JSON ? "\"depth\":" : "");
		output_commit(out, put_column(output_reserve(out, COLUMNS_BYTES), level, 0, ','));
	}
	output_string(out, forms[flow->format][kind].before);
	output_string(out, spelled(flow, probe_names_find(&flow->names, event->key)));
	output_string(out, forms[flow->format][kind].after);
}

static bool flush(void *context)
{
	struct flow *flow = context;

	output_flush(flow->out);
	return !flow->out->failure;
}

// No later event of their thread says where these belong.
static void print_last_losses(struct flow *flow, uint64_t count)
{
	static const char *const forms[][2] = {
		[PROBE_TEXT] = { "!! ", " events lost after the last lines of their threads\n" },
		[PROBE_CSV] = { ",,,,,lost,,", "\n" },
		[PROBE_JSON] = { "{\"event\":\"lost\",\"lost\":", "}\n" },
	};

	if (count)
		output_printf(flow->out, "%s%" PRIu64 "%s", forms[flow->format][0], count,
			      forms[flow->format][1]);
}

void print_flow(struct probe_ring *ring, enum probe_format format, struct output *out)
{
	struct flow flow = { ring->session, { ring->session }, format, out };

	if (format == PROBE_TEXT)
		output_string(out, "CPU PID    TID    TIME(us) METHOD\n");
	if (format == PROBE_CSV)
		output_string(out, "cpu,pid,tid,time_us,depth,event,method,lost\n");
	probe_ring_follow(ring, &(struct flow_sink){ print_event, flush, &flow }, UINT64_MAX);

	uint64_t losses = probe_ring_losses(ring);

	print_last_losses(&flow, subtract_or_zero(losses, ring->placed_losses));
	if (flush(&flow)) {
		if (losses) {
			log_warning("%" PRIu64 " events were lost, as calls outran the output",
				    losses);
			log_detail(
				"write to a file, choose with -M or -C, or give a larger --buffer");
		}
		probe_names_warn(&flow.names);
		probe_session_warn(ring->session, !flow.has_events);
	}
	probe_names_deinit(&flow.names);
	map_deinit(&flow.fiber_levels);
	map_deinit(&flow.thread_levels);
}
