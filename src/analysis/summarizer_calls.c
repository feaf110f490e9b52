// Counting one stream's calls, each into its function's row and its path as it closes.
#include "analysis/summarizer_state.h"
#include "base/text.h"

static void add_row(struct summarizer *summarizer, const struct catalog *catalog, uint32_t function)
{
	char *name = demangle(catalog->functions.items[function].name, DEMANGLE_SIMPLE);
	uint32_t row = summarizer->summary.functions.count;

	array_push(&summarizer->names, name);
	if (!map_get_text(&summarizer->groups, name))
		map_set_text(&summarizer->groups, name, row + 1);
	array_push(
		&summarizer->summary.functions,
		(struct summary_function){ .function = function,
					   .group = map_get_text(&summarizer->groups, name) - 1 });
	array_extend(&summarizer->open, row + 1UL);
	if (catalog->functions.items[function].kind == FUNCTION_SCHEDULE)
		array_push(&summarizer->schedule_rows, row);
	summarizer->places.items[function] =
		(struct function_place){ row + 1, map_get_text(&summarizer->groups, name) };
}

// First come, first served: so each path that is in the tree has all of its calls.
static uint32_t find_path(struct paths *paths, uint32_t parent, uint32_t function, size_t depth)
{
	if (parent == NO_PATH || (uint32_t)paths->items[parent].key == OTHER_PATHS)
		return NO_PATH;
	if (paths->count < SUMMARY_PATHS && depth <= SUMMARY_DEPTH)
		return paths_child(paths, parent, function);
	return paths_find(paths, (uint64_t)parent << 32 | function) ?:
		       paths_child(paths, parent, OTHER_PATHS);
}

static inline void open_frame(struct frame *frame, uint64_t time, uint32_t path,
			      struct function_place place, struct open_counts *open)
{
	frame->start = time;
	frame->children = 0;
	frame->path = path;
	frame->row = place.row - 1;
	frame->group = place.group - 1;
	frame->kind = EVENT_ENTRY;
	frame->recursions = open[place.row - 1].own++;
	frame->namesakes = open[place.group - 1].group++;
}

static inline void forget_frame(const struct frame *frame, struct open_counts *open)
{
	open[frame->row].own = frame->recursions;
	open[frame->group].group = frame->namesakes;
}

static inline void add_times(struct summary_function *row, const struct frame *frame,
			     uint64_t total, uint64_t self)
{
	row->self += self;
	row->total += total & -(uint64_t)!frame->recursions;
	row->namesake_total += total & -(uint64_t)!frame->namesakes;
}

static __attribute__((noinline)) void add_whole_call(struct summary_function *row,
						     struct path *path, uint64_t start,
						     uint64_t total, uint64_t self, uint64_t away)
{
	bool is_first = !row->details.histogram.size;

	spread_add(&row->details.total, total, start, is_first);
	spread_add(&row->details.self, self, start, is_first);
	histogram_add(&row->details.histogram, total);
	call_times_note(&path->numbers.total, total - away);
	call_times_note(&path->numbers.self, self);
}

static inline bool is_within(uint64_t time, uint64_t least, uint64_t most)
{
	return time >= least && time <= most;
}

// Nearly every call sets no record. The histogram already has room for such a one.
static inline void add_plain_call(struct summary_function *row, struct path *path, uint64_t start,
				  uint64_t total, uint64_t self)
{
	struct profile_details *details = &row->details;
	const struct call_numbers *numbers = &path->numbers;

	if (unlikely(!is_within(total, numbers->total.least, numbers->total.most) ||
		     !is_within(self, numbers->self.least, numbers->self.most) ||
		     !is_within(total, details->total.least, details->total.most) ||
		     !is_within(self, details->self.least, details->self.most) ||
		     !details->histogram.size)) {
		add_whole_call(row, path, start, total, self, 0);
		return;
	}
	details->total.sum += total;
	details->total.squares += (double)(int64_t)total * (double)(int64_t)total;
	details->self.sum += self;
	details->self.squares += (double)(int64_t)self * (double)(int64_t)self;
	details->histogram.counts[histogram_bucket(total) - details->histogram.first]++;
}

static void make_rare(struct frame *frame)
{
	if (frame->kind != EVENT_ENTRY)
		return;
	frame->kind = KIND_HOST;
	frame->was_counted = false;
	frame->away = frame->earlier_total = frame->earlier_self = 0;
}

// What is left of a call on a fiber that never went on.
static void strand(const struct frame *frame, struct ledger ledger)
{
	if (frame->was_counted)
		add_whole_call(&ledger.rows[frame->row], &ledger.paths[frame->path], frame->start,
			       frame->earlier_total, frame->earlier_self, 0);
}

void frame_close(struct frame *frame, uint64_t time, uint32_t ending, struct ledger ledger)
{
	uint64_t total = MAX(subtract_or_zero(time, frame->start), frame->children);
	uint64_t self = total - frame->children;

	make_rare(frame);
	frame[-1].children += total;
	if (frame->kind == EVENT_ATTACH || frame->away) {
		make_rare(frame - 1);
		frame[-1].away += frame->kind == EVENT_ATTACH ? total : frame->away;
	}
	if (frame->kind == EVENT_ATTACH)
		return;

	struct summary_function *row = &ledger.rows[frame->row];
	struct path *path = &ledger.paths[frame->path];
	bool is_new = frame->kind == KIND_HOST || frame->kind == EVENT_RESUME;

	path->numbers.total.sum += total - frame->away;
	path->numbers.self.sum += self;
	path->numbers.calls += is_new;
	// What counts only by its return is left out when that was not seen either.
	if (frame->kind == EVENT_RESUME && ending != EVENT_EXIT)
		return;
	add_times(row, frame, total, self);
	ledger.thread->time += self;
	if (ending == EVENT_LOST)
		return;
	row->calls += is_new;
	ledger.thread->calls += is_new;
	frame->was_counted |= is_new;
	frame->earlier_total += total;
	frame->earlier_self += self;
	if (ending != EVENT_PAUSE && frame->was_counted)
		add_whole_call(row, path, frame->start, frame->earlier_total, frame->earlier_self,
			       frame->away);
}

void fiber_strand(struct fiber *fiber, struct ledger ledger)
{
	array_for_each(frame, &fiber->calls)
		strand(frame, ledger);
}

// Fibers that are abandoned look like those that wait, so now and then all are given up.
static void suspend_call(struct summarizer *summarizer, const struct lane *lane,
			 const struct frame *frame, uint64_t time)
{
	struct fiber *fiber = (struct fiber *)map_get(&summarizer->fibers, lane->fiber);

	if (!fiber && summarizer->fibers.count == MOST_FIBERS) {
		map_for_each(entry, &summarizer->fibers) {
			fiber_strand((struct fiber *)entry->value, own_ledger(summarizer, lane));
			suspended_fiber_free((struct fiber *)entry->value);
		}
		map_deinit(&summarizer->fibers);
	}
	if (!fiber) {
		fiber = xcalloc(1, sizeof(*fiber));
		map_set(&summarizer->fibers, lane->fiber, (uintptr_t)fiber);
	}
	if (fiber->since != time) {
		fiber_strand(fiber, own_ledger(summarizer, lane));
		fiber->calls.count = 0;
	}
	fiber->since = time;
	array_push(&fiber->calls, *frame);
}

static void continue_call(struct summarizer *summarizer, const struct lane *lane,
			  struct frame *frame)
{
	struct fiber *fiber = (struct fiber *)map_get(&summarizer->fibers, lane->fiber);

	if (!fiber || array_last(&fiber->calls)->row != frame->row)
		return;

	const struct frame *suspended = &fiber->calls.items[--fiber->calls.count];

	frame->was_counted = suspended->was_counted;
	frame->earlier_total = suspended->earlier_total;
	frame->earlier_self = suspended->earlier_self;
	if (!fiber->calls.count)
		suspended_fiber_free((struct fiber *)map_remove(&summarizer->fibers, lane->fiber));
}

static void note_outermost(struct summarizer *summarizer, const struct catalog *catalog,
			   const struct lane *lane, uint32_t function)
{
	uint32_t *first = &own_ledger(summarizer, lane).thread->first_function;

	if (!*first || text_equal(catalog->functions.items[function].name, "main"))
		*first = function;
}

// Returns the new innermost frame.
static __attribute__((noinline)) struct frame *take_rare(struct summarizer *summarizer,
							 const struct catalog *catalog,
							 struct lane *lane, struct frame *top,
							 const struct event *event)
{
	if (event_closes(event->kind) && top > lane->stack.items) {
		frame_close(top, event->time, event->kind, own_ledger(summarizer, lane));
		if (top->kind == EVENT_ATTACH)
			return top - 1;
		forget_frame(top, summarizer->open.items);
		if (event->kind == EVENT_PAUSE)
			suspend_call(summarizer, lane, top, event->time);
		return top - 1;
	}
	if (!event_opens(event->kind))
		return top;
	if (event->kind == EVENT_ATTACH) {
		top[1] = (struct frame){ .start = event->time,
					 .path = lane->stack.items->path,
					 .kind = EVENT_ATTACH };
		lane->fiber = event->value;
		return top + 1;
	}
	if (top == lane->stack.items)
		note_outermost(summarizer, catalog, lane, event->function);
	if (!summarizer->places.items[event->function].row)
		add_row(summarizer, catalog, event->function);
	top++;
	open_frame(top, event->time,
		   find_path(&summarizer->paths, top[-1].path, event->function,
			     top - lane->stack.items),
		   summarizer->places.items[event->function], summarizer->open.items);
	if (event->kind == EVENT_ENTRY)
		return top;
	make_rare(top);
	top->kind = event->kind;
	if (event->kind == EVENT_RESUME)
		top->start = subtract_or_zero(event->time, event->value);
	if (event->kind == EVENT_CONTINUE)
		continue_call(summarizer, lane, top);
	return top;
}

// Takes entries on known paths, and their exits, for as long as they last. This loop sets the pace
// of `record --summary`, so nothing in it moves an array.
static __attribute__((noinline)) const struct event *take_plain(struct summarizer *summarizer,
								struct lane *lane,
								const struct event *event,
								const struct event *end)
{
	const struct function_place *places = summarizer->places.items;
	struct open_counts *open = summarizer->open.items;
	const struct paths paths = summarizer->paths;
	const struct ledger ledger = own_ledger(summarizer, lane);
	struct frame *bottom = lane->stack.items, *top = array_last(&lane->stack);

	for (; event < end; event++) {
		if (event->kind == EVENT_ENTRY) {
			struct function_place place = places[event->function];
			uint64_t key = (uint64_t)top->path << 32 | event->function;
			uint32_t path = top->path ? paths.slots[paths_home(&paths, key)] : NO_PATH;

			if (unlikely(top->path && paths.items[path].key != key) &&
			    !(path = paths_find(&summarizer->paths, key)))
				break;
			if (unlikely(!place.row || top == bottom))
				break;
			open_frame(++top, event->time, path, place, open);
			continue;
		}
		if (unlikely(event->kind != EVENT_EXIT || top->kind != EVENT_ENTRY))
			break;

		struct summary_function *row = &ledger.rows[top->row];
		struct path *path = &ledger.paths[top->path];
		uint64_t total = MAX(event->time - top->start, top->children);
		uint64_t self = total - top->children;

		forget_frame(top, open);
		add_times(row, top, total, self);
		add_plain_call(row, path, top->start, total, self);
		row->calls++;
		path->numbers.calls++;
		path->numbers.total.sum += total;
		path->numbers.self.sum += self;
		ledger.thread->calls++;
		ledger.thread->time += self;
		top--;
		top->children += total;
	}
	lane->stack.count = top + 1 - bottom;
	return event;
}

void lane_take_events(struct summarizer *summarizer, const struct catalog *catalog,
		      struct lane *lane, const struct event *events, size_t count)
{
	const struct event *event = events, *end = events + count;

	array_extend(&summarizer->places, catalog->functions.count);
	array_reserve(&lane->stack, lane->stack.count + count);
	while (count && (event = take_plain(summarizer, lane, event, end)) < end) {
		struct frame *top =
			take_rare(summarizer, catalog, lane, array_last(&lane->stack), event++);

		lane->stack.count = top + 1 - lane->stack.items;
	}
	lane->time = count ? end[-1].time : lane->time;
}
