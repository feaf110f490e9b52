#include "record/drain.h"

#include <inttypes.h>

#include "base/log.h"
#include "record/deaths.h"
#include "record/intake.h"
#include "record/pool.h"
#include "record/procfs.h"
#include "record/tasks.h"

// Few enough that a batch stays in the first-level cache from one stage to the next.
enum { BATCH_WORDS = 512, SHORT_BATCH_WORDS = 24 };

// A thread's stream, while it lasts.
struct source {
	struct pool_task task;
	uint32_t next_sequence;
	ARRAY(uint32_t) chunks; // its own, by index
	size_t words_taken; // of the chunk with `next_sequence`
	size_t words_seen; // there, at the last look
	uint64_t alive_at;
	bool leaving;
	struct intake intake;
	struct trimmer trimmer;
	struct sieve sieve;
	struct stream_writer writer;
};

struct sources {
	ARRAY_FIELDS(struct source *);
};

struct drain {
	struct pool *pool;
	struct timeline *timeline;
	struct sieve_rules *rules;
	struct trace_writer *writer;
	struct captures *captures;
	struct trace_observer observer;
	const struct catalog *catalog;
	pid_t program; // when it dies, its threads are left for drain_note_death() to report
	bool sieved;
	bool has_origin;
	struct trimming trimming;
	bool was_too_deep;
	struct map sources; // by the pool's stream number
	// By pid: a process that has no event after this time ended of its own will.
	struct map farewells;
	struct deaths deaths;
	struct source *owners[POOL_CHUNKS];
	struct events converted, passed;
};

// Then the runtime's scope_enter() is the whole filter, and running it again would change nothing.
// A function that is both hidden and selected reaches the recorder, to be hidden here.
static bool runtime_filters_exactly(const struct filters *filters)
{
	const struct filter_options *options = &filters->options;
	uint32_t actions = filters->actions &
			   ~(ACTIONS_COSMETIC | ACTION_NOTRACE | ACTION_CONDITION);

	return (!actions || actions == ACTION_FILTER || actions == ACTION_HIDE) &&
	       !options->threshold && !options->start.set && !options->stop.set &&
	       !options->start_off && !options->may_change;
}

struct drain *drain_create(struct pool *pool, struct timeline *timeline, struct sieve_rules *rules,
			   struct trace_writer *writer, pid_t program)
{
	struct drain *drain = xcalloc(1, sizeof(*drain));

	drain->pool = pool;
	drain->program = program;
	drain->timeline = timeline;
	drain->rules = rules;
	drain->writer = writer;
	drain->catalog = trace_writer_catalog(writer);
	drain->deaths = (struct deaths){ drain->catalog, rules->filters->options.demangle };
	drain->sieved = !runtime_filters_exactly(rules->filters);
	return drain;
}

void drain_set_captures(struct drain *drain, struct captures *captures)
{
	drain->captures = captures;
}

void drain_set_observer(struct drain *drain, struct trace_observer observer)
{
	drain->observer = observer;
}

void drain_set_trimming(struct drain *drain, struct trimming trimming)
{
	drain->trimming = trimming;
}

void drain_follow_new_rules(struct drain *drain)
{
	map_for_each(entry, &drain->sources)
		sieve_follow_new_rules(&((struct source *)entry->value)->sieve);
}

void drain_switch(struct drain *drain, struct event mark)
{
	struct sieve_rules *rules = drain->rules;

	if (mark.kind == EVENT_FINISH) {
		rules->stop = MIN(rules->stop, mark.time);
		drain->pool->finish_ticks = drain->timeline->use_counter ? read_cycle_counter() :
									   mark.time;
		return;
	}
	if (rules->switches.count)
		mark.time = MAX(mark.time, array_last(&rules->switches)->time);
	array_push(&rules->switches, mark);
	drain->pool->tracing_off = mark.kind == EVENT_TRACE_OFF;
}

static void store(struct drain *drain, struct source *source, const struct event *events,
		  size_t count)
{
	trace_writer_append(drain->writer, &source->writer, events, count);
	if (drain->observer.see && count)
		drain->observer.see(drain->observer.context, drain->catalog, source->writer.stream,
				    events, count);
}

void drain_free(struct drain *drain)
{
	map_deinit(&drain->sources);
	map_deinit(&drain->farewells);
	array_free(&drain->converted);
	array_free(&drain->passed);
	free(drain);
}

static uint32_t add_stream(struct drain *drain, struct stream stream)
{
	tasks_add_stream(drain->writer, &stream);
	log_debug(LOG_SESSION, 1, "thread %d of process %d began", stream.tid, stream.pid);
	return trace_writer_add_stream(drain->writer, &stream);
}

static struct source *create_source(struct drain *drain, const struct pool_task *task)
{
	struct source *source = xcalloc(1, sizeof(*source));

	source->task = *task;
	source->task.name[sizeof(task->name) - 1] = 0;
	sieve_init(&source->sieve, drain->rules);
	// A thread's events say when it finds tracing off.
	source->sieve.off = false;
	source->intake.gives_switches = drain->sieved;
	source->intake.annotator =
		(struct annotator){ drain->captures, task->image, drain->sieved };
	map_set(&drain->sources, task->stream, (uintptr_t)source);
	return source;
}

static void register_stream(struct drain *drain, struct source *source)
{
	const struct pool_task *task = &source->task;
	struct stream stream = {
		.pid = task->pid & INT32_MAX,
		.tid = task->tid & INT32_MAX,
		.parent_pid = task->parent_pid & INT32_MAX,
		.image = task->image,
		.flags = task->flags & TASK_FORKED ? STREAM_FORKED : 0,
		.start = timeline_convert(drain->timeline, task->start_ticks),
	};

	memcpy(stream.name, task->name, sizeof(stream.name));
	source->writer.stream = add_stream(drain, stream);
}

static int compare_sources(const void *a, const void *b)
{
	return compare_values((*(struct source *const *)a)->task.stream,
			      (*(struct source *const *)b)->task.stream);
}

// Threads are listed in the order in which they began, since scripts take the first for the main one.
static void find_new_chunks(struct drain *drain)
{
	struct sources fresh = {};
	uint32_t used = MIN(drain->pool->chunks_used, POOL_CHUNKS);

	for (uint32_t index = 0; index < used; index++) {
		if (drain->owners[index] || drain->pool->states[index] < CHUNK_ACTIVE)
			continue;

		const struct pool_task *task = &drain->pool->headers[index].task;
		struct source *source = (struct source *)map_get(&drain->sources, task->stream);

		if (!source) {
			source = create_source(drain, task);
			array_push(&fresh, source);
		}
		drain->owners[index] = source;
		array_push(&source->chunks, index);
	}
	array_sort(&fresh, compare_sources);
	array_for_each(source, &fresh)
		register_stream(drain, *source);
	array_free(&fresh);
}

// The runtime notes the first call, and a finish trigger, before it hands in the chunk.
static void update_window(struct drain *drain, uint64_t first_time)
{
	if (!drain->has_origin) {
		uint64_t ticks = drain->pool->first_ticks;
		uint64_t origin = ticks ? timeline_convert(drain->timeline, ticks) : first_time;

		drain->has_origin = true;
		sieve_rules_set_origin(drain->rules, origin);
		trace_writer_set(drain->writer, "origin", "%" PRIu64, origin);
	}
	if (drain->pool->finish_ticks)
		drain->rules->stop =
			MIN(drain->rules->stop,
			    timeline_convert(drain->timeline, drain->pool->finish_ticks));
}

static void limit_depth(struct drain *drain, struct source *source, struct events *events)
{
	uint32_t most = drain->trimming.max_stack;

	if (!trimmer_limit_depth(&source->trimmer, most, events) || drain->was_too_deep)
		return;
	drain->was_too_deep = true;
	log_warning("call depth beyond %" PRIu32 " is not recorded.", most);
	log_detail("raise --max-stack, or leave it out, to record more");
}

// Filters the converted events, and returns those that are to be stored.
static struct events *sift(struct drain *drain, struct source *source)
{
	struct events *events = &drain->converted;

	if (!events->count)
		return events;
	update_window(drain, events->items->time);
	if (source->intake.saw_fiber && !catalog_text(drain->catalog, "fibers"))
		trace_writer_set(drain->writer, "fibers", "1");
	source->intake.saw_fiber = false;
	if (drain->trimming.estimates_returns)
		trimmer_estimate(&source->trimmer, events);
	if (drain->sieved) {
		drain->passed.count = 0;
		sieve_process(&source->sieve, events->items, events->count, &drain->passed);
		events = &drain->passed;
	}
	// Otherwise the runtime has told the other threads.
	if (source->sieve.fired.kind && drain->rules->filters->options.may_change)
		drain_switch(drain, source->sieve.fired);
	source->sieve.fired.kind = 0;
	if (drain->trimming.max_stack)
		limit_depth(drain, source, events);
	return events;
}

static bool passes_unseen(const struct drain *drain)
{
	return drain->captures->is_active && !drain->sieved && !drain->observer.see &&
	       !drain->trimming.estimates_returns && !drain->trimming.max_stack;
}

// Returns how many of the words it took.
static size_t take_batch(struct drain *drain, struct source *source, const uint64_t *words,
			 size_t count)
{
	drain->converted.count = 0;

	size_t taken = intake_convert(&source->intake, drain->timeline,
				      drain->catalog->functions.count, words, count,
				      &drain->converted);
	struct events *events = sift(drain, source);

	store(drain, source, events->items, events->count);
	return taken;
}

// `is_final` when the writer will add no more to the chunk.
static void take_words(struct drain *drain, struct source *source, uint32_t index, bool is_final)
{
	const struct chunk_header *header = &drain->pool->headers[index];
	const uint64_t *words = pool_chunk_words(drain->pool, index);
	uint64_t written = (header->position - header->base) / sizeof(*words);
	size_t end = MIN(subtract_or_zero(written, !is_final), pool_chunk_capacity(index));
	size_t seen = source->words_seen;

	// The last event's values can still be written over too, by a signal handler's events.
	source->words_seen = end;
	if (!is_final && drain->captures->is_active)
		end = MIN(end, seen);
	for (size_t direct = 0; source->words_taken < end; source->words_taken += direct) {
		size_t left = end - source->words_taken;
		// After a long run of simple events, the next is likely to begin soon.
		size_t most = direct >= BATCH_WORDS ? SHORT_BATCH_WORDS : BATCH_WORDS;
		size_t taken =
			take_batch(drain, source, words + source->words_taken, MIN(left, most));

		if (!taken && most == BATCH_WORDS)
			return;
		source->words_taken += taken;
		direct = passes_unseen(drain) ?
				 intake_write_directly(&source->intake, words + source->words_taken,
						       left - taken, drain->writer,
						       &source->writer) :
				 0;
	}
}

static void free_chunk(struct drain *drain, uint32_t index)
{
	drain->owners[index] = NULL;
	drain->pool->states[index] = CHUNK_FREE;
	drain->pool->vacancy++;
	pool_wake_guests(&drain->pool->vacancy);
}

enum appetite { TAKE_FULL, TAKE_WRITTEN, TAKE_ALL };

// Takes the source's chunks in order. Returns whether it freed any.
static bool take_chunks(struct drain *drain, struct source *source, enum appetite appetite)
{
	bool freed = false;

	for (size_t i = 0; i < source->chunks.count; i++) {
		uint32_t index = source->chunks.items[i];
		const struct chunk_header *header = &drain->pool->headers[index];
		bool is_final = appetite == TAKE_ALL || drain->pool->states[index] == CHUNK_FULL;

		if (header->sequence != source->next_sequence)
			continue;
		if (is_final || appetite == TAKE_WRITTEN)
			take_words(drain, source, index, is_final);
		if (!is_final)
			break;
		trace_writer_rename_stream(drain->writer, source->writer.stream, header->task.name);
		free_chunk(drain, index);
		source->chunks.items[i] = source->chunks.items[--source->chunks.count];
		source->next_sequence++;
		source->words_taken = source->words_seen = 0;
		freed = true;
		i = SIZE_MAX; // the next in sequence may be anywhere
	}
	return freed;
}

bool drain_full_chunks(struct drain *drain)
{
	uint32_t used = MIN(drain->pool->chunks_used, POOL_CHUNKS);
	bool freed = false;

	find_new_chunks(drain);
	for (uint32_t index = 0; index < used; index++) {
		if (drain->owners[index] && drain->pool->states[index] == CHUNK_FULL)
			freed |= take_chunks(drain, drain->owners[index], TAKE_FULL);
	}
	return freed;
}

enum ending { ENDING_QUIET, ENDING_SIGNALED, ENDING_UNEXPLAINED };

static void close_source(struct drain *drain, struct source *source, enum ending ending)
{
	take_chunks(drain, source, TAKE_ALL);
	drain->converted.count = 0;
	source->intake.time = MAX(source->intake.time, source->alive_at);

	// With -e, nothing follows a thread's last calls to show that they have returned.
	bool returned = drain->trimming.estimates_returns && ending == ENDING_QUIET;

	intake_close_all(&source->intake, returned ? EVENT_EXIT : EVENT_CUT, &drain->converted);

	// The sieve gives up the entries that it held back, and then closes them.
	struct events *events = sift(drain, source);
	size_t entries = events->count;

	while (entries && event_closes(events->items[entries - 1].kind))
		entries--;
	store(drain, source, events->items, entries);
	if (ending == ENDING_SIGNALED)
		deaths_list_calls(&drain->deaths, &source->task, &source->writer.stack);
	else if (ending == ENDING_UNEXPLAINED)
		deaths_report_child(&drain->deaths, &source->task, &source->writer.stack);
	if (entries < events->count)
		store(drain, source, events->items + entries, events->count - entries);
	trace_writer_end_stream(drain->writer, &source->writer);

	array_for_each(index, &source->chunks)
		free_chunk(drain, *index);
	map_remove(&drain->sources, source->task.stream);
	array_free(&source->chunks);
	intake_deinit(&source->intake);
	sieve_deinit(&source->sieve);
	free(source);
}

// The sources of one process, or with 0 of all, oldest first.
static struct sources list_sources(struct drain *drain, pid_t pid)
{
	struct sources list = {};

	find_new_chunks(drain);
	map_for_each(entry, &drain->sources) {
		struct source *source = (struct source *)entry->value;

		if (!pid || (source->task.pid == pid && !(source->task.flags & TASK_FOREIGN)))
			array_push(&list, source);
	}
	array_sort(&list, compare_sources);
	return list;
}

static bool source_has_ended(const struct drain *drain, const struct source *source)
{
	if (!(source->task.flags & TASK_FOREIGN))
		return !thread_is_alive(source->task.pid, source->task.tid);
	array_for_each(index, &source->chunks) {
		if (drain->pool->headers[*index].ended_stream == source->task.stream + 1)
			return true;
	}
	return false;
}

// Only its parent learns how a process ended. But one that is not killed says that it is leaving,
// for as long as it is being recorded.
static void close_child(struct drain *drain, pid_t pid)
{
	const struct pool *pool = drain->pool;
	struct sources list = list_sources(drain, pid);
	uint64_t farewell = map_remove(&drain->farewells, pid), last_event = 0;

	array_for_each(source, &list) {
		take_chunks(drain, *source, TAKE_ALL);
		last_event = MAX(last_event, (*source)->intake.time);
	}

	bool quiet = last_event <= farewell || pool->closed || pool->finish_ticks || pool->trouble;

	array_for_each(source, &list)
		close_source(drain, *source, quiet ? ENDING_QUIET : ENDING_UNEXPLAINED);
	array_free(&list);
}

// The threads of a dying process are kept until it has ended, to be reported together.
static void close_ended_sources(struct drain *drain, const struct sources *ended, bool is_last)
{
	ARRAY(pid_t) children = {};
	pid_t checked = 0;
	bool keep = false;

	find_new_chunks(drain); // a thread may have claimed one more before it ended
	array_for_each(source, ended) {
		pid_t pid = (*source)->task.flags & TASK_FOREIGN ? 0 : (*source)->task.pid;

		if (pid != checked) {
			bool dying = pid > 0 && process_is_dying(pid);
			bool gone = pid > 0 && ((dying && is_last) || process_has_ended(pid));

			if (gone && pid != drain->program)
				array_push(&children, pid);
			keep = dying || gone;
			checked = pid;
		}
		if (!keep)
			close_source(drain, *source, ENDING_QUIET);
	}
	array_for_each(pid, &children)
		close_child(drain, *pid);
	array_free(&children);
}

static void check_sources(struct drain *drain, pid_t pid, bool is_last)
{
	struct sources list = list_sources(drain, pid), ended = {};
	uint64_t now = timeline_now(drain->timeline);

	array_for_each(each, &list) {
		struct source *source = *each;
		bool foreign = source->task.flags & TASK_FOREIGN;

		if (source_has_ended(drain, source) ||
		    (is_last && !foreign && process_is_dying(source->task.pid))) {
			array_push(&ended, source);
			continue;
		}
		source->alive_at = foreign ? 0 : now;
		source->leaving = pid;
		take_chunks(drain, source, pid ? TAKE_FULL : TAKE_WRITTEN);
	}
	if (ended.count)
		close_ended_sources(drain, &ended, is_last);
	array_free(&ended);
	array_free(&list);
}

void drain_everything(struct drain *drain)
{
	check_sources(drain, 0, false);
}

void drain_last_deaths(struct drain *drain)
{
	check_sources(drain, 0, true);
	deaths_finish(&drain->deaths);
}

void drain_note_leaving(struct drain *drain, pid_t pid, enum leaving how)
{
	if (pid <= 0)
		return;
	// An exec may fail, and the process go on.
	map_set(&drain->farewells, pid,
		how == LEAVING_BY_EXIT ? UINT64_MAX : timeline_now(drain->timeline));
	check_sources(drain, pid, false);
}

void drain_note_image(struct drain *drain, pid_t pid)
{
	struct sources list = pid > 0 ? list_sources(drain, pid) : (struct sources){};

	map_remove(&drain->farewells, pid);
	array_for_each(source, &list)
		close_source(drain, *source, ENDING_QUIET);
	array_free(&list);
}

void drain_note_death(struct drain *drain, bool report)
{
	struct sources list = list_sources(drain, drain->program);
	uint64_t now = timeline_now(drain->timeline);

	array_for_each(source, &list) {
		if (!(*source)->leaving)
			(*source)->alive_at = now;
		close_source(drain, *source, report ? ENDING_SIGNALED : ENDING_QUIET);
	}
	array_free(&list);
	drain->program = 0; // another process may get its pid
}

void drain_finish(struct drain *drain, const struct stream *program)
{
	struct sources list = list_sources(drain, 0);
	bool has_program = false;

	array_for_each(source, &list)
		close_source(drain, *source, ENDING_QUIET);
	array_free(&list);
	array_for_each(stream, &drain->catalog->streams)
		has_program |= stream->tid == program->tid;
	if (!has_program)
		add_stream(drain, *program);
}
