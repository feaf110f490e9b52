// speedscope's own format: an "evented" profile for each thread. Times count from the first call.
#include <inttypes.h>

#include "base/quote.h"
#include "view/dump/formats.h"
#include "view/format.h"

struct speedscope {
	struct dump *dump;
	uint32_t *namesakes; // by function
	uint32_t *numbers; // by function: its frame's, plus one
	ARRAY(uint32_t) frames; // their functions
	size_t profile_count;
};

static size_t frame_of(struct speedscope *speedscope, uint32_t function)
{
	function = speedscope->namesakes[function];
	if (unlikely(!speedscope->numbers[function])) {
		array_push(&speedscope->frames, function);
		speedscope->numbers[function] = speedscope->frames.count;
	}
	return speedscope->numbers[function] - 1;
}

static void begin_profile(struct speedscope *speedscope, const struct thread_summary *thread,
			  uint64_t time)
{
	_cleanup_free_ char *name = xasprintf("[%d] %s", thread->tid, thread->name);
	_cleanup_free_ char *quoted = quote_json(name);

	output_printf(speedscope->dump->out,
		      "%s{\"type\":\"evented\",\"name\":%s,\"unit\":\"nanoseconds\","
		      "\"startValue\":%" PRIu64 ",\"events\":[\n",
		      speedscope->profile_count++ ? ",\n" : "", quoted, time);
}

// Stream by stream, so that the calls nest even where two threads had one id at one time.
static void print_profile(struct speedscope *speedscope, const struct thread_summary *thread)
{
	struct dump *dump = speedscope->dump;
	uint64_t time = 0;
	bool begun = false;

	array_for_each(stream, &thread->streams) {
		_cleanup_walk_ struct walk *walk = walk_create_part(dump->selection, stream, 1, 0);

		for (struct step step; likely(!dump->out->failure) && walk_next(walk, &step);) {
			if (!step_has_call(&step))
				continue;
			time = MAX(time,
				   subtract_or_zero(step.event->time, dump->selection->time_zero));
			if (unlikely(!begun))
				begin_profile(speedscope, thread, time);

			char *at = begin_line(dump->out);

			at = put_literal(begun ? put_literal(at, ",\n") : at, "{\"type\":\"");
			*at++ = event_closes(step.event->kind) ? 'C' : 'O';
			at = format_decimal(put_literal(at, "\",\"frame\":"),
					    frame_of(speedscope, step.call->function), 0);
			at = format_decimal(put_literal(at, ",\"at\":"), time, 0);
			output_commit(dump->out, put_literal(at, "}"));
			begun = true;
		}
	}
	if (begun)
		output_printf(dump->out, "\n],\"endValue\":%" PRIu64 "}", time);
}

static void print_frame(struct dump *dump, uint32_t function)
{
	const struct declaration *source = &dump->catalog->functions.items[function].source;

	output_printf(dump->out, "{\"name\":%s", dump_label(dump, function, quote_json)->text);
	if (source->path) {
		output_printf(dump->out, ",\"line\":%" PRIu32 ",\"file\":", source->line);
		dump_quoted(dump, source->path, quote_json);
	}
	output_string(dump->out, "}");
}

void dump_speedscope(struct dump *dump)
{
	_cleanup_free_ uint32_t *namesakes = selection_namesakes(dump->selection);
	_cleanup_free_ uint32_t *numbers =
		xcalloc(dump->catalog->functions.count, sizeof(*numbers));
	struct speedscope speedscope = { dump, namesakes, numbers };

	output_printf(dump->out,
		      "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
		      "\"exporter\":\"callsight@" CALLSIGHT_VERSION "\",\"name\":");
	dump_quoted(dump, dump->program, quote_json);
	output_string(dump->out, ",\"profiles\":[\n");
	array_for_each(thread, &dump->threads)
		print_profile(&speedscope, thread);
	output_string(dump->out, "\n],\"shared\":{\"frames\":[");
	for (size_t i = 0; i < speedscope.frames.count; i++) {
		output_string(dump->out, i ? ",\n" : "\n");
		print_frame(dump, speedscope.frames.items[i]);
	}
	output_string(dump->out, "\n]}}\n");
	array_free(&speedscope.frames);
}
