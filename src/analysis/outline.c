// The profile's histograms say how long a call must take to be among the longest LONG_CALLS. One
// walk then decides on each call as it closes. A short one joins its caller's current run. A call
// that has a span beneath it gets one too, so every span lies inside another or at the bottom.
#include "analysis/outline.h"

#include "analysis/walk.h"
#include "base/progress.h"

enum {
	LONG_CALLS = 120000,
	// A run ends when it covers this fraction of all the time, so that phases stay visible.
	RUNS_IN_ALL = 20000,
	// Inside a function's slowest call, a call this fraction as long has a span.
	DETAIL_FRACTION = 32,
	DETAIL_SPANS = 80000,
	// Fibers and long pauses make spans that no histogram foretells. From this many on, the
	// threshold doubles with each further step.
	CROWDED_SPANS = 450000,
	CROWDED_STEP = 2000,
};

// An open call. The first of a stream stands for the thread.
struct level {
	uint64_t start;
	uint64_t threshold; // for it and the calls beneath it; UINT64_MAX for the usual one
	uint32_t function;
	bool has_spans;
	struct span run; // of its latest callees
	uint64_t longest; // of those
};

struct levels {
	ARRAY_FIELDS(struct level);
};

struct builder {
	struct outline *outline;
	uint32_t *namesakes;
	struct spread *spreads; // of total times, by namesake
	struct levels *stacks; // by stream
	uint64_t run_length;
	size_t span_count, detail_count;
};

static uint64_t choose_threshold(const struct profile *profile)
{
	struct histogram all = {};
	uint64_t calls = 0;

	for (size_t i = 0; i < profile->row_count; i++) {
		histogram_merge(&all, &profile->details[i].histogram);
		calls += profile->rows[i].calls;
	}

	size_t bucket = all.size;

	for (uint64_t longer = 0; bucket && longer + all.counts[bucket - 1] <= LONG_CALLS;)
		longer += all.counts[--bucket];

	uint64_t threshold = calls > LONG_CALLS ? histogram_bucket_start(all.first + bucket) : 0;

	histogram_deinit(&all);
	return threshold;
}

static uint64_t doubled(uint64_t time)
{
	return MIN(time, UINT64_MAX / 4) * 2 + 1;
}

static void add_span(struct builder *builder, uint32_t stream, struct span span)
{
	array_push(&builder->outline->streams[stream], span);
	if (++builder->span_count >= CROWDED_SPANS && builder->span_count % CROWDED_STEP == 0) {
		builder->outline->threshold = doubled(builder->outline->threshold);
		builder->run_length = doubled(builder->run_length);
	}
}

static void end_run(struct builder *builder, uint32_t stream, struct level *level)
{
	if (level->run.calls)
		add_span(builder, stream, level->run);
	level->run.calls = 0;
	level->has_spans = true;
}

static inline void open_level(struct builder *builder, struct levels *stack,
			      const struct step *step)
{
	uint32_t function = builder->namesakes[step->call->function];
	const struct spread *spread = &builder->spreads[function];

	if (unlikely(!stack->count))
		array_push(stack, (struct level){ .threshold = UINT64_MAX });
	array_reserve(stack, stack->count + 1);

	struct level *level = &stack->items[stack->count++];

	level->start = step->event->time;
	level->threshold = level[-1].threshold;
	level->function = function;
	level->has_spans = false;
	level->run.calls = 0;
	if (unlikely(step->call->start == spread->most_start))
		level->threshold = MIN(level->threshold, spread->most / DETAIL_FRACTION);
}

// True for the slowest call of its function.
static inline bool note_if_slowest(struct builder *builder, const struct step *step,
				   const struct level *level, uint32_t depth)
{
	const struct spread *spread = &builder->spreads[level->function];
	struct call_place *place = &builder->outline->slowest[level->function];

	if (likely(step->call->start != spread->most_start) || place->found ||
	    step->event->time - step->call->start != spread->most)
		return false;
	*place = (struct call_place){ level->start, step->stream, depth, true };
	return true;
}

static inline void join_run(struct builder *builder, uint32_t stream, struct level *level,
			    uint32_t depth, uint64_t end)
{
	struct level *caller = level - 1;
	struct span *run = &caller->run;

	if (unlikely(run->calls && end - run->start > builder->run_length && depth < OUTLINE_DEPTH))
		end_run(builder, stream, caller);
	if (!run->calls) {
		run->start = level->start;
		run->hidden = caller->longest = 0;
		run->depth = depth;
	}
	if (end - level->start >= caller->longest) {
		caller->longest = end - level->start;
		run->function = level->function;
	}
	run->duration = end - run->start;
	run->calls++;
	run->hidden += level->run.calls ? level->run.calls + level->run.hidden : 0;
}

static inline void close_level(struct builder *builder, struct levels *stack,
			       const struct step *step)
{
	struct level *level = &stack->items[--stack->count];
	uint32_t depth = stack->count - 1;
	uint64_t duration = step->event->time - level->start;
	bool is_slowest = note_if_slowest(builder, step, level, depth);
	bool is_needed = level->has_spans || duration >= builder->outline->threshold;
	bool is_detail = !is_needed && builder->span_count < CROWDED_SPANS &&
			 (is_slowest ||
			  (duration >= level->threshold && builder->detail_count < DETAIL_SPANS));

	if (likely(!is_needed && !is_detail) || depth >= OUTLINE_DEPTH) {
		join_run(builder, step->stream, level, depth, step->event->time);
		return;
	}
	builder->detail_count += is_detail;
	end_run(builder, step->stream, level);
	end_run(builder, step->stream, level - 1);
	add_span(builder, step->stream,
		 (struct span){ level->start, duration, 1, 0, level->function, depth });
}

static void walk_calls(struct builder *builder, struct selection *selection)
{
	_cleanup_walk_ struct walk *walk = walk_create(selection);

	progress_begin("laying out calls", selection_bytes(selection));
	for (struct step step; walk_next(walk, &step);) {
		if (unlikely(!step.call || step.call->kind == EVENT_ATTACH))
			continue;
		if (event_opens(step.event->kind))
			open_level(builder, &builder->stacks[step.stream], &step);
		else
			close_level(builder, &builder->stacks[step.stream], &step);
	}
	progress_end();
}

void outline_init(struct outline *outline, struct selection *selection,
		  const struct profile *profile)
{
	size_t function_count = selection->trace->catalog.functions.count;
	struct builder builder = {
		.outline = outline,
		.namesakes = selection_namesakes(selection),
		.spreads = xcalloc(function_count, sizeof(*builder.spreads)),
		.stacks = xcalloc(profile->stream_count, sizeof(*builder.stacks)),
	};
	uint64_t time = 0;

	*outline = (struct outline){
		.stream_count = profile->stream_count,
		.streams = xcalloc(profile->stream_count, sizeof(*outline->streams)),
		.slowest = xcalloc(function_count, sizeof(*outline->slowest)),
		.threshold = choose_threshold(profile),
	};
	for (size_t i = 0; i < profile->row_count; i++)
		builder.spreads[builder.namesakes[profile->rows[i].function]] =
			profile->details[i].total;
	for (size_t i = 0; i < profile->stream_count; i++)
		time += profile->streams[i].time;
	builder.run_length = MAX(outline->threshold, time / RUNS_IN_ALL);

	walk_calls(&builder, selection);
	for (size_t i = 0; i < profile->stream_count; i++) {
		if (builder.stacks[i].count)
			end_run(&builder, i, builder.stacks[i].items);
		array_free(&builder.stacks[i]);
	}
	free(builder.stacks);
	free(builder.spreads);
	free(builder.namesakes);
}

void outline_deinit(struct outline *outline)
{
	for (size_t i = 0; i < outline->stream_count; i++)
		array_free(&outline->streams[i]);
	free(outline->streams);
	free(outline->slowest);
}
