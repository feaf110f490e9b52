// Following the streams of a recording, and taking a summary of them at any moment.
#include "analysis/summarizer_state.h"
#include "analysis/threads.h"

struct summarizer *summarizer_create(enum summary_scope scope)
{
	struct summarizer *summarizer = xcalloc(1, sizeof(*summarizer));

	summarizer->scope = scope;
	paths_init(&summarizer->paths);
	return summarizer;
}

void summarizer_free(struct summarizer *summarizer)
{
	summary_deinit(&summarizer->summary);
	paths_deinit(&summarizer->paths);
	array_free(&summarizer->places);
	array_free(&summarizer->open);
	array_free(&summarizer->schedule_rows);
	strings_deinit(&summarizer->names);
	map_deinit(&summarizer->groups);
	map_deinit(&summarizer->programs);
	array_for_each(lane, &summarizer->lanes)
		array_free(&lane->stack);
	array_free(&summarizer->lanes);
	map_for_each(entry, &summarizer->fibers)
		suspended_fiber_free((struct fiber *)entry->value);
	map_deinit(&summarizer->fibers);
	free(summarizer);
}

// Processes that run programs of one name share a root.
static uint32_t root_of(struct summarizer *summarizer, const struct catalog *catalog,
			uint32_t stream, uint32_t thread)
{
	_cleanup_free_ char *name = stream_program_name(catalog, stream);
	uint32_t root = map_get_text(&summarizer->programs, name);

	if (root || summarizer->scope != SUMMARY_OF_EVERYTHING)
		return root;
	root = paths_child(&summarizer->paths, 0, thread);
	if (thread < SUMMARY_THREADS) {
		map_set_text(&summarizer->programs, name, root);
		array_push(&summarizer->names, take_ptr(name));
	}
	return root;
}

static void open_lane(struct summarizer *summarizer, const struct catalog *catalog, uint32_t stream)
{
	struct lane *lane = &summarizer->lanes.items[stream];
	struct summary_thread thread = { catalog->streams.items[stream] };

	*lane = (struct lane){ .thread = MIN(summarizer->summary.threads.count, SUMMARY_THREADS) };
	if (lane->thread == SUMMARY_THREADS)
		thread.stream =
			(struct stream){ .pid = summarizer->summary.threads.items->stream.pid,
					 .start = thread.stream.start,
					 .name = "<other threads>" };
	if (lane->thread == summarizer->summary.threads.count)
		array_push(&summarizer->summary.threads, thread);
	array_push(&lane->stack,
		   (struct frame){ .path = root_of(summarizer, catalog, stream, lane->thread),
				   .kind = EVENT_ATTACH });
}

static void count_open_calls(struct summarizer *summarizer, uint32_t stream, int change)
{
	array_for_each(frame, &summarizer->lanes.items[stream].stack) {
		if (frame->kind == EVENT_ATTACH)
			continue;
		summarizer->open.items[frame->row].own += change;
		summarizer->open.items[frame->group].group += change;
	}
}

// Threads get their rows in the order in which they began, whichever has events first.
static struct lane *enter_lane(struct summarizer *summarizer, const struct catalog *catalog,
			       uint32_t stream)
{
	for (size_t next = summarizer->lanes.count; next <= stream; next++) {
		array_extend(&summarizer->lanes, next + 1);
		open_lane(summarizer, catalog, next);
	}
	if (!summarizer->lanes.items[stream].stack.count)
		open_lane(summarizer, catalog, stream);
	if (summarizer->current != stream + 1) {
		if (summarizer->current)
			count_open_calls(summarizer, summarizer->current - 1, -1);
		count_open_calls(summarizer, stream, 1);
		summarizer->current = stream + 1;
	}
	return &summarizer->lanes.items[stream];
}

static uint64_t time_off_cpu(const struct summarizer *summarizer, struct ledger ledger)
{
	uint64_t time = 0;

	array_for_each(row, &summarizer->schedule_rows)
		time += ledger.rows[*row].self;
	return time;
}

void summarizer_see(struct summarizer *summarizer, const struct catalog *catalog, uint32_t stream,
		    const struct event *events, size_t count)
{
	struct lane *lane = enter_lane(summarizer, catalog, stream);
	uint64_t off_cpu = time_off_cpu(summarizer, own_ledger(summarizer, lane));

	lane_take_events(summarizer, catalog, lane, events, count);

	struct ledger ledger = own_ledger(summarizer, lane);

	ledger.thread->off_cpu += time_off_cpu(summarizer, ledger) - off_cpu;
}

// A thread may have been renamed.
static void update_thread(struct summarizer *summarizer, const struct catalog *catalog,
			  uint32_t stream)
{
	uint32_t thread = summarizer->lanes.items[stream].thread;

	if (thread < SUMMARY_THREADS)
		summarizer->summary.threads.items[thread].stream = catalog->streams.items[stream];
}

void summarizer_end_stream(struct summarizer *summarizer, const struct catalog *catalog,
			   uint32_t stream)
{
	struct lane *lane = enter_lane(summarizer, catalog, stream);

	update_thread(summarizer, catalog, stream);
	count_open_calls(summarizer, stream, -1);
	summarizer->current = 0;
	array_free(&lane->stack);
}

static void copy_summary(const struct summarizer *summarizer, struct summary *copy)
{
	*copy = (struct summary){};
	array_for_each(row, &summarizer->summary.functions) {
		array_push(&copy->functions, *row);
		array_last(&copy->functions)->details.histogram = (struct histogram){};
		histogram_merge(&array_last(&copy->functions)->details.histogram,
				&row->details.histogram);
	}
	array_for_each(thread, &summarizer->summary.threads)
		array_push(&copy->threads, *thread);
	array_reserve(&copy->paths, summarizer->paths.count);
	array_for_each(path, &summarizer->paths)
		array_push(&copy->paths, *path);
}

void summarizer_take(struct summarizer *summarizer, const struct catalog *catalog, uint64_t time,
		     struct summary *summary)
{
	bool cuts = summarizer->scope == SUMMARY_OF_EVERYTHING;
	struct frames open = {};

	for (size_t stream = 0; stream < summarizer->lanes.count; stream++) {
		if (summarizer->lanes.items[stream].stack.count)
			update_thread(summarizer, catalog, stream);
	}
	copy_summary(summarizer, summary);

	struct ledger ledger = { summary->functions.items, summary->paths.items };

	array_for_each(lane, &summarizer->lanes) {
		array_for_each(frame, &lane->stack)
			array_push(&open, *frame);
		ledger.thread = &summary->threads.items[lane->thread].numbers;
		ledger.thread->off_cpu -= time_off_cpu(summarizer, ledger);
		for (; open.count > 1; open.count--)
			frame_close(array_last(&open), MAX(time, lane->time),
				    cuts ? EVENT_CUT : EVENT_LOST, ledger);
		open.count = 0;
		ledger.thread->off_cpu += time_off_cpu(summarizer, ledger);
	}
	array_free(&open);
	map_for_each(entry, &summarizer->fibers) {
		if (cuts)
			fiber_strand((struct fiber *)entry->value, ledger);
	}
}
