// Where the drain meets the kernel's records.
#include "base/units.h"
#include "record/drain_state.h"

// A thread reads the clock for an event before it publishes it, so the newest records wait.
#define SETTLING_TIME (10 * NS_PER_MS)
// A thread that has made no traced call may yet make one, and its records then go into that
// stream. After so long, or so many records, it gets a stream of its own if that is wanted.
#define PATIENCE NS_PER_SECOND
enum { MOST_WAITING = 16 << 10, MOST_UNWANTED = 256 };

void drain_set_kernel(struct drain *drain, struct kernel_feed *feed)
{
	drain->kernel = feed;
	kernel_feed_set_runtime(feed, drain->pool, drain->timeline);
}

static void flush(struct drain *drain, struct source *source, uint64_t until)
{
	drain->converted.count = 0;

	struct events *events = drain_sift(drain, source, until);

	drain_store(drain, source, events->items, events->count);
}

// A guest is a source that has the kernel's records and no chunks.
static void add_guest(struct drain *drain, struct kernel_thread *thread)
{
	struct source *guest = thread->guest = xcalloc(1, sizeof(*guest));

	guest->kernel = thread;
	sieve_init(&guest->sieve, drain->rules);
	guest->writer.stream = drain_add_stream(drain, thread->about);
}

static void end_guest(struct drain *drain, struct kernel_thread *thread, uint64_t until)
{
	_cleanup_free_ struct source *guest = take_ptr(thread->guest);

	flush(drain, guest, until);
	drain->converted.count = 0;
	weaver_cut(&thread->weaver, EVENT_CUT, &drain->converted);
	guest->kernel = NULL;

	struct events *events = drain_sift(drain, guest, 0);

	drain_store(drain, guest, events->items, events->count);
	trace_writer_rename_stream(drain->writer, guest->writer.stream, thread->about.name);
	observers_call(&drain->observer, end_stream, drain->catalog, guest->writer.stream);
	trace_writer_end_stream(drain->writer, &guest->writer);
	sieve_deinit(&guest->sieve);
}

// Every stream that began before `time` has claimed its thread. With UINT64_MAX, all threads end.
static void serve_unclaimed(struct drain *drain, uint64_t time)
{
	struct router *router = kernel_feed_router(drain->kernel);
	struct kernel_threads threads = {};
	bool is_last = time == UINT64_MAX;
	// The program has to be the first module.
	bool may_add = drain->catalog->modules.count > 1 || is_last;

	router_list_unclaimed(router, time, &threads);
	array_for_each(each, &threads) {
		struct kernel_thread *thread = *each;
		size_t waiting = thread->weaver.queue.count - thread->weaver.next;
		bool is_wanted = router->wants_every_thread && thread->is_traced;
		bool has_ended = is_last || (thread->has_ended && thread->last_time < time);

		if (is_wanted && may_add && waiting && !thread->guest &&
		    (has_ended || waiting > MOST_WAITING || time - thread->about.start > PATIENCE))
			add_guest(drain, thread);
		thread->weaver.is_ending = has_ended;
		if (thread->guest && has_ended)
			end_guest(drain, thread, UINT64_MAX);
		else if (thread->guest)
			flush(drain, thread->guest, subtract_or_zero(time, SETTLING_TIME));
		else
			weaver_trim(&thread->weaver,
				    is_wanted ? 16UL * MOST_WAITING : MOST_UNWANTED);
		if (has_ended)
			router_release(router, thread);
	}
	array_free(&threads);
}

// The kernel gives the tids of our own pid namespace, which a foreign thread does not know.
void drain_claim_kernel_thread(struct drain *drain, struct source *source)
{
	if (!drain->kernel || (source->task.flags & TASK_FOREIGN))
		return;
	kernel_feed_collect(drain->kernel);

	uint64_t start = drain->catalog->streams.items[source->writer.stream].start;

	source->kernel = router_claim(kernel_feed_router(drain->kernel), source->task.tid, start);
	if (source->kernel->guest)
		end_guest(drain, source->kernel, start);
}

// Saying the CPU again lets a ring, which keeps only the last chunks, still know it.
void drain_collect_kernel(struct drain *drain, struct source *source)
{
	kernel_feed_collect(drain->kernel);
	weaver_repeat_cpu(&source->kernel->weaver);
}

void drain_weave(struct drain *drain, struct source *source, uint64_t until)
{
	struct weaver *weaver = &source->kernel->weaver;
	size_t functions = drain->catalog->functions.count;

	weaver_weave(weaver, source->woven_depth, &drain->converted, until);
	source->woven_depth = source->intake.depth;
	if (unlikely(drain->catalog->functions.count != functions))
		sieve_rules_update(drain->rules);
}

// The observers are not given the points that name a CPU.
void drain_write_with_cpus(struct drain *drain, struct source *source, const struct event *events,
			   size_t count)
{
	struct events *copy = &drain->placed;

	array_reserve(copy, count);
	memcpy(copy->items, events, count * sizeof(*events));
	copy->count = count;
	weaver_add_cpus(&source->kernel->weaver, copy);
	trace_writer_append(drain->writer, &source->writer, copy->items, copy->count);
}

size_t drain_write_directly(struct drain *drain, struct source *source, const uint64_t *words,
			    size_t count)
{
	struct weaver *weaver = source->kernel ? &source->kernel->weaver : NULL;

	if (weaver && (weaver->moves.count || weaver->open.count))
		return 0;
	count = intake_write_directly(&source->intake, words, count,
				      weaver ? weaver_quiet_until(weaver) : UINT64_MAX,
				      drain->writer, &source->writer);
	source->woven_depth = source->intake.depth;
	if (weaver)
		weaver->time = MAX(weaver->time, source->intake.time);
	return count;
}

uint64_t drain_begin_kernel_round(struct drain *drain)
{
	if (!drain->kernel)
		return 0;

	uint64_t time = kernel_feed_collect(drain->kernel);

	drain_find_new_chunks(drain);
	serve_unclaimed(drain, time);
	return subtract_or_zero(time, SETTLING_TIME);
}

void drain_flush_kernel(struct drain *drain, struct source *source, uint64_t until)
{
	if (source->kernel && source->is_caught_up)
		flush(drain, source, until);
}

void drain_end_kernel_thread(struct drain *drain, struct source *source)
{
	struct kernel_thread *thread = source->kernel;

	if (!thread)
		return;
	kernel_feed_collect(drain->kernel);
	thread->weaver.is_ending = true;
	// The kernel knows when it ended, and we only when it was last seen.
	source->alive_at = thread->has_ended ? thread->last_time :
					       MAX(source->alive_at, thread->last_time);
	if (thread->is_renamed)
		trace_writer_rename_stream(drain->writer, source->writer.stream,
					   thread->about.name);
}

void drain_finish_kernel(struct drain *drain)
{
	if (!drain->kernel)
		return;
	kernel_feed_collect(drain->kernel);
	serve_unclaimed(drain, UINT64_MAX);
}
