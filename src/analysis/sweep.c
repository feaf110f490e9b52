#include "analysis/sweep.h"

#include <pthread.h>
#include <sched.h>

#include "base/log.h"
#include "base/progress.h"

enum { CHUNKS_AT_ONCE = 8, WORKERS_MEMORY = 48 << 20, CHUNK_MEMORY = 512 << 10 };

struct runner {
	const struct sweep *sweep;
	struct selection *selection;
	_Atomic uint64_t *next_chunk;
	void *worker;
	pthread_t thread;
};

static bool has_whole_stacks(const struct trace *trace)
{
	return !catalog_text(&trace->catalog, "fibers") && !trace->damaged_event_bytes;
}

bool sweep_can_serve(const struct selection *selection)
{
	return !selection->sieved && has_whole_stacks(selection->trace);
}

bool sweep_can_serve_in_scope(const struct selection *selection)
{
	const struct filter_options *options = &selection->filters.options;

	return !(selection->filters.actions & ~(ACTIONS_OF_SCOPE | ACTIONS_COSMETIC)) &&
	       !options->threshold && !options->start.set && !options->stop.set &&
	       !options->start_off && !selection->rules.compensate &&
	       !selection->rules.kernel.is_active && has_whole_stacks(selection->trace);
}

size_t sweep_worker_count(const struct selection *selection, size_t bytes)
{
	cpu_set_t cpus;
	size_t count = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 1;

	count = MIN(count, WORKERS_MEMORY / (CHUNK_MEMORY + bytes));
	return MAX(MIN(count, selection->trace->chunk_count / CHUNKS_AT_ONCE), 1);
}

static void *run(void *argument)
{
	struct runner *runner = argument;
	struct trace *trace = runner->selection->trace;
	_cleanup_chunk_ struct chunk chunk = {};
	struct index_entry entries[CHUNKS_AT_ONCE];
	uint64_t follower = UINT64_MAX; // the stream and sequence that the last chunk leads to

	for (uint64_t first;
	     (first = atomic_fetch_add(runner->next_chunk, CHUNKS_AT_ONCE)) < trace->chunk_count;) {
		size_t count = trace_read_index(trace, first, entries, CHUNKS_AT_ONCE);

		count += trace_read_index(trace, first + count, entries + count,
					  CHUNKS_AT_ONCE - count);
		for (size_t i = 0; i < count; i++) {
			uint64_t time = chunk.time;
			size_t depth = chunk.depth;

			if (entries[i].stream >= trace->catalog.streams.count ||
			    !runner->selection->streams[entries[i].stream])
				continue;
			progress_advance(entries[i].length);
			if (!chunk_load_entry(&chunk, trace, &entries[i])) {
				follower = UINT64_MAX;
				continue;
			}

			uint64_t place = (uint64_t)chunk.stream << 32 | chunk.sequence;
			struct sweep_visit visit = {
				.chunk = &chunk,
				.number = first + i,
				.follows = place == follower && chunk.depth == depth &&
					   chunk.time >= time,
				.is_last = trace->extents[chunk.stream].last == first + i,
			};

			runner->sweep->visit(runner->worker, &visit);
			follower = visit.is_last ? UINT64_MAX : place + 1;
		}
	}
	return NULL;
}

bool sweep_run(const struct sweep *sweep, struct selection *selection)
{
	_cleanup_free_ struct runner *runners = xcalloc(sweep->worker_count, sizeof(*runners));
	_Atomic uint64_t next_chunk = 0;
	size_t started = 1;

	for (size_t i = 0; i < sweep->worker_count; i++)
		runners[i] = (struct runner){ sweep, selection, &next_chunk,
					      (char *)sweep->workers + i * sweep->worker_size };
	while (started < sweep->worker_count &&
	       pthread_create(&runners[started].thread, NULL, run, &runners[started]) == 0)
		started++;
	log_debug(LOG_STACK, 1, "counting with %zu threads", started);
	run(&runners[0]);
	for (size_t i = 1; i < started; i++)
		pthread_join(runners[i].thread, NULL);
	return !selection->trace->damaged_chunks;
}
