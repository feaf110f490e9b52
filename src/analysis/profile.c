// A call is counted when it closes, so the workers of a sweep can add up their results.
#include "analysis/profile.h"

#include "analysis/fleet.h"
#include "analysis/summary.h"
#include "analysis/sweep.h"
#include "analysis/walk.h"
#include "base/progress.h"
#include "base/text.h"
#include "trace/plain.h"

enum { LONGEST_RUN = 4096, SPARE_ITEMS = 4 };

struct job {
	struct selection *selection;
	uint32_t *row_of; // by function
	uint32_t main_row;
	bool is_uftrace_data;
	ARRAY(uint32_t) schedule_rows;
};

struct worker {
	struct job *job;
	struct profile profile;
	struct call_stack stack;
};

static void allocate(struct profile *profile, const struct profile *shape)
{
	*profile = *shape;
	// The spare items keep one worker's numbers out of the cache lines of another's.
	profile->rows = xcalloc(profile->row_count + SPARE_ITEMS, sizeof(*profile->rows));
	profile->streams = xcalloc(profile->stream_count + SPARE_ITEMS, sizeof(*profile->streams));
	if (profile->options.spreads)
		profile->details = xcalloc(profile->row_count, sizeof(*profile->details));
}

void profile_deinit(struct profile *profile)
{
	for (size_t i = 0; profile->details && i < profile->row_count; i++)
		histogram_deinit(&profile->details[i].histogram);
	free(profile->details);
	free(profile->placed);
	free(profile->rows);
	free(profile->streams);
}

static void note_outermost(const struct job *job, struct profile_stream *stream, uint32_t function,
			   uint64_t start)
{
	bool is_main = job->row_of[function] == job->main_row;
	bool have_main = job->row_of[stream->first_function] == job->main_row;

	if (function && !have_main &&
	    (is_main || !stream->first_function || start < stream->first_start)) {
		stream->first_function = function;
		stream->first_start = start;
	}
}

static void add_details(struct profile *profile, size_t row, uint64_t start, uint64_t total,
			uint64_t self)
{
	struct profile_details *details = &profile->details[row];
	bool is_empty = !profile->rows[row].calls;

	spread_add(&details->total, total, start, is_empty);
	spread_add(&details->self, self, start, is_empty);
	if (profile->options.histograms)
		histogram_add(&details->histogram, total);
}

// uftrace does not count the calls that a longjmp abandons, and gives their time to the setjmp that
// returns next. Gives false for the first, and changes `call` for the second. Of the calls that a
// child inherits, it takes all but the outermost for recursive.
static bool count_as_uftrace(struct profile_stream *stream, struct call *call,
			     const struct event *closing, size_t depth, bool *recursive)
{
	bool follows = stream->abandoned_end == closing->time;

	if (closing->kind == EVENT_LEAVE) {
		if (follows && stream->abandoned.start >= call->start)
			call->children = subtract_or_zero(call->children,
							  closing->time - stream->abandoned.start);
		stream->abandoned = *call;
		stream->abandoned_end = closing->time;
		stream->abandoned_recursive = *recursive;
		return false;
	}
	if (call->kind == EVENT_INHERIT && call->start == stream->abandoned_end) {
		call->start = stream->abandoned.start;
		call->children += stream->abandoned.children;
		stream->abandoned_end = 0;
		*recursive = stream->abandoned_recursive;
	} else if (call->kind == EVENT_INHERIT) {
		*recursive = depth;
	}
	return true;
}

static void account(const struct job *job, struct profile *profile, struct profile_stream *stream,
		    const struct call *call, const struct event *closing, size_t depth,
		    bool recursive)
{
	struct call changed;

	if (unlikely(job->is_uftrace_data)) {
		changed = *call;
		call = &changed;
		if (!count_as_uftrace(stream, &changed, closing, depth, &recursive))
			return;
	}

	size_t index = job->row_of[call->function];
	struct profile_row *row = &profile->rows[index];
	uint64_t total = closing->time - call->start;
	uint64_t self = subtract_or_zero(total, call->children);
	bool counted = true;

	if (unlikely(call->kind != EVENT_ENTRY)) {
		bool returned = closing->kind == EVENT_EXIT;

		counted = call->kind == EVENT_RESUME || profile->options.count_inherited;
		// What counts only by its return is left out when that was not seen either.
		if (call->kind == EVENT_ATTACH || (counted && !returned))
			return;
	}
	row->seen = true;
	row->total += recursive ? 0 : total;
	row->self += self;
	stream->time += self;
	if (unlikely(!counted))
		return;
	if (profile->details)
		add_details(profile, index, call->start, total, self);
	row->calls++;
	stream->calls++;
}

static struct profile_row *row_of(const struct worker *worker, uint32_t function)
{
	return &worker->profile.rows[worker->job->row_of[function]];
}

static void count_event(struct worker *worker, struct profile_stream *stream,
			const struct event *event)
{
	if (event_opens(event->kind))
		row_of(worker, call_stack_open(&worker->stack, event)->function)->open++;
	if (!event_closes(event->kind))
		return;

	const struct call *call = call_stack_close(&worker->stack, event->time);

	account(worker->job, &worker->profile, stream, call, event, worker->stack.count,
		--row_of(worker, call->function)->open);
	if (!worker->stack.count)
		note_outermost(worker->job, stream, call->function, call->start);
}

// count_event() for a run of plain events, in one loop with their decoding. Nearly all of a
// report's time is spent here.
static _inlined_ void count_plain(struct worker *worker, struct profile_stream *stream,
				  struct chunk *chunk, bool detailed, bool has_notes)
{
	array_reserve(&worker->stack, worker->stack.count + LONGEST_RUN);

	struct plain_run run = plain_run_begin(chunk, LONGEST_RUN);
	struct call *bottom = worker->stack.items, *next = bottom + worker->stack.count;
	struct profile_row *rows = worker->profile.rows;
	const uint32_t *row_numbers = worker->job->row_of;
	uint64_t time = chunk->time, calls = 0, self_sum = 0;

	for (struct plain_event event; plain_run_peek(&run, &event); plain_run_take(&run, &event)) {
		if (event.function < run.functions) {
			time += event.step;
			next->start = time;
			next->children = 0;
			next->function = event.function;
			next->kind = EVENT_ENTRY;
			next++;
			rows[row_numbers[event.function]].open++;
			continue;
		}
		if (unlikely(event.function != PLAIN_EXIT || next == bottom ||
			     next[-1].kind != EVENT_ENTRY)) {
			if (!has_notes || !plain_run_skip_note(&run, chunk, &event))
				break;
			time += event.step;
			continue;
		}
		next--;
		time += event.step;

		struct profile_row *row = &rows[row_numbers[next->function]];
		uint64_t total = time - next->start, self = subtract_or_zero(total, next->children);

		if (likely(next != bottom))
			next[-1].children += total;
		else
			note_outermost(worker->job, stream, next->function, next->start);
		if (detailed)
			add_details(&worker->profile, row - rows, next->start, total, self);
		row->total += total & -(uint64_t)(--row->open == 0);
		row->self += self;
		row->calls++;
		self_sum += self;
		calls++;
	}
	worker->stack.count = next - bottom;
	stream->calls += calls;
	stream->time += self_sum;
	plain_run_end(&run, chunk, time, worker->stack.count);
}

static void adopt_open_calls(struct worker *worker, const struct chunk *chunk)
{
	array_for_each(call, &worker->stack)
		row_of(worker, call->function)->open--;
	chunk_open_calls(chunk, &worker->stack);
	array_for_each(call, &worker->stack)
		row_of(worker, call->function)->open++;
}

static uint64_t time_off_cpu(const struct worker *worker)
{
	uint64_t time = 0;

	array_for_each(row, &worker->job->schedule_rows)
		time += worker->profile.rows[*row].self;
	return time;
}

static void count_chunk(void *argument, const struct sweep_visit *visit)
{
	struct worker *worker = argument;
	struct chunk *chunk = visit->chunk;
	struct profile_stream *stream = &worker->profile.streams[chunk->stream];

	stream->off_cpu -= time_off_cpu(worker);
	if (!visit->follows)
		adopt_open_calls(worker, chunk);
	for (struct event event; chunk_decode(chunk, &event, 1);) {
		count_event(worker, stream, &event);
		if (worker->profile.details)
			count_plain(worker, stream, chunk, true, true);
		else if (chunk->trace->catalog.types.count > 1)
			count_plain(worker, stream, chunk, false, true);
		else
			count_plain(worker, stream, chunk, false, false);
	}
	while (visit->is_last && worker->stack.count)
		count_event(worker, stream,
			    &(struct event){ .time = chunk->time, .kind = EVENT_CUT });
	stream->off_cpu += time_off_cpu(worker);
}

void profile_details_merge(struct profile_details *details, const struct profile_details *other,
			   bool is_empty)
{
	spread_merge(&details->total, &other->total, is_empty);
	spread_merge(&details->self, &other->self, is_empty);
	histogram_merge(&details->histogram, &other->histogram);
}

static void merge_row(struct profile *profile, size_t into, const struct profile *part, size_t from)
{
	struct profile_row *row = &profile->rows[into];

	if (profile->details && part->details && part->rows[from].calls)
		profile_details_merge(&profile->details[into], &part->details[from], !row->calls);
	row->seen |= part->rows[from].seen || part->rows[from].calls;
	row->calls += part->rows[from].calls;
	row->total += part->rows[from].total;
	row->self += part->rows[from].self;
}

static void merge(const struct job *job, struct profile *profile, const struct profile *part)
{
	for (size_t i = 0; i < profile->row_count; i++)
		merge_row(profile, i, part, i);
	for (size_t i = 0; i < profile->stream_count; i++) {
		const struct profile_stream *stream = &part->streams[i];

		profile->streams[i].calls += stream->calls;
		profile->streams[i].time += stream->time;
		profile->streams[i].off_cpu += stream->off_cpu;
		note_outermost(job, &profile->streams[i], stream->first_function,
			       stream->first_start);
	}
}

// False, with nothing counted, if a chunk is damaged.
static bool count_in_parallel(struct job *job, struct profile *profile)
{
	size_t row_bytes = sizeof(struct profile_row) +
			   profile->options.spreads * sizeof(struct profile_details) +
			   profile->options.histograms * 1024UL;
	size_t bytes = profile->row_count * row_bytes +
		       profile->stream_count * sizeof(struct profile_stream);
	size_t count = sweep_worker_count(job->selection, bytes);
	_cleanup_free_ struct worker *workers = xcalloc(count, sizeof(*workers));

	for (size_t i = 0; i < count; i++) {
		workers[i].job = job;
		allocate(&workers[i].profile, profile);
	}

	bool is_whole = sweep_run(&(struct sweep){ workers, sizeof(*workers), count, count_chunk },
				  job->selection);

	for (size_t i = 0; i < count; i++) {
		if (is_whole)
			merge(job, profile, &workers[i].profile);
		profile_deinit(&workers[i].profile);
		array_free(&workers[i].stack);
	}
	return is_whole;
}

// How many calls of each row each stream has open. One stream at a time can keep its count in an
// array, and usually one is enough.
struct open_counts {
	struct {
		uint32_t stream;
		uint32_t count;
	} * rows;
	struct map others;
};

// Returns the new count.
static size_t change_open_count(struct open_counts *counts, uint32_t stream, uint32_t row,
				int change)
{
	uint64_t key = (uint64_t)stream << 32 | row;
	size_t count = map_get(&counts->others, key);

	if (!count && (counts->rows[row].stream == stream || !counts->rows[row].count)) {
		counts->rows[row].stream = stream;
		return counts->rows[row].count += change;
	}
	count += change;
	if (count)
		map_set(&counts->others, key, count);
	else
		map_remove(&counts->others, key);
	return count;
}

static void count_in_order(struct job *job, struct profile *profile)
{
	const struct function *functions = job->selection->trace->catalog.functions.items;
	_cleanup_placement_ struct placement *placement =
		profile->placed ? placement_create(job->selection, false) : NULL;
	_cleanup_walk_ struct walk *walk = walk_create(job->selection);
	struct open_counts counts = { .rows = xcalloc(profile->row_count, sizeof(*counts.rows)) };
	struct stranded_call stranded;
	struct step step;

	while (walk_next(walk, &step)) {
		if (!step.call)
			continue;

		bool closes = event_closes(step.event->kind);
		size_t open = change_open_count(&counts, step.stream,
						job->row_of[step.call->function], closes ? -1 : 1);

		if (unlikely(placement))
			placement_follow(placement, &step, open,
					 &profile->placed[job->row_of[step.call->function]]);
		if (!closes || step.event->kind == EVENT_PAUSE)
			continue;
		if (unlikely(functions[step.call->function].kind == FUNCTION_SCHEDULE))
			profile->streams[step.stream].off_cpu +=
				step.event->time - step.call->start;
		account(job, profile, &profile->streams[step.stream], step.call, step.event,
			step.depth, open);
		if (!step.depth)
			note_outermost(job, &profile->streams[step.stream], step.call->function,
				       step.call->start);
	}
	while (walk_next_stranded(walk, &stranded))
		account(job, profile, &profile->streams[stranded.stream], &stranded.call,
			&(struct event){ .time = stranded.end, .kind = EVENT_CUT }, 1,
			stranded.recursive);
	free(counts.rows);
	map_deinit(&counts.others);
}

// Returns the number of rows.
static size_t assign_rows(struct job *job)
{
	const struct catalog *catalog = &job->selection->trace->catalog;
	_cleanup_map_ struct map rows = {};
	size_t count = 1; // row 0 is the unknown function's

	job->row_of = xcalloc(catalog->functions.count, sizeof(*job->row_of));
	for (size_t id = 1; id < catalog->functions.count; id++) {
		if (catalog->functions.items[id].kind == FUNCTION_UNTRACED)
			continue;

		const char *name = selection_name(job->selection, id);

		if (catalog->functions.items[id].kind == FUNCTION_SCHEDULE &&
		    !map_get_text(&rows, name))
			array_push(&job->schedule_rows, count);
		job->row_of[id] = map_get_text(&rows, name) ?: count++;
		map_set_text(&rows, name, job->row_of[id]);
	}
	job->main_row = map_get_text(&rows, "main") ?: UINT32_MAX;
	return count;
}

// Where a library call and a function share a row, the function stands for it.
static void choose_row_functions(const struct job *job, struct profile *profile)
{
	const struct catalog *catalog = &job->selection->trace->catalog;

	for (size_t id = catalog->functions.count; id-- > 1;) {
		uint32_t *chosen = &profile->rows[job->row_of[id]].function;

		if (job->row_of[id] &&
		    (!*chosen || catalog->functions.items[id].kind != FUNCTION_LIBRARY_CALL))
			*chosen = id;
	}
}

static void add_member(const struct job *job, struct profile *profile, struct fleet_member *member,
		       struct profile_options options)
{
	_cleanup_profile_ struct profile part;

	profile_init(&part, &member->selection, options);
	if (part.placed && !profile->placed)
		profile->placed = xcalloc(profile->row_count, sizeof(*profile->placed));
	for (size_t i = 0; i < part.row_count; i++) {
		size_t row = job->row_of[member->functions[part.rows[i].function]];

		merge_row(profile, row, &part, i);
		if (part.placed) {
			profile->placed[row].off_cpu += part.placed[i].off_cpu;
			CPU_OR(&profile->placed[row].cpus, &profile->placed[row].cpus,
			       &part.placed[i].cpus);
		}
	}
}

void profile_init(struct profile *profile, struct selection *selection,
		  struct profile_options options)
{
	const struct catalog *catalog = &selection->trace->catalog;
	struct job job = { selection, .is_uftrace_data = catalog_text(catalog, "uftrace") };
	struct profile_options asked = options;

	options.count_inherited |= job.is_uftrace_data;
	options.spreads |= options.histograms;
	allocate(profile, &(struct profile){ .options = options,
					     .row_count = assign_rows(&job),
					     .stream_count = catalog->streams.count });
	choose_row_functions(&job, profile);
	if (options.placement && trace_has_scheduler(selection->trace))
		profile->placed = xcalloc(profile->row_count, sizeof(*profile->placed));
	progress_begin("counting calls", selection_bytes(selection));
	if (selection->summary)
		summary_fill_profile(selection, job.row_of, profile);
	else if (profile->placed || !sweep_can_serve(selection) ||
		 !count_in_parallel(&job, profile))
		count_in_order(&job, profile);
	progress_end();
	array_free(&job.schedule_rows);
	fleet_for_each(member, selection->fleet)
		add_member(&job, profile, member, asked);
	free(job.row_of);
}

struct profile_stream profile_sum(const struct profile *profile)
{
	struct profile_stream sum = {};

	for (size_t i = 0; i < profile->stream_count; i++) {
		sum.calls += profile->streams[i].calls;
		sum.time += profile->streams[i].time;
	}
	return sum;
}
