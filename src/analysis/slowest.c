#include "analysis/slowest.h"

#include "analysis/sweep.h"
#include "analysis/whole_calls.h"
#include "base/progress.h"

enum { BATCH = 256 };

struct ranking {
	const uint32_t *namesakes;
	uint32_t function;
	size_t wanted;
	uint64_t least_total; // a quicker call is already beaten by enough others
	struct slow_calls calls;
	struct call_stack stack;
	char spare[64]; // keeps the next worker out of these cache lines
};

static int compare_calls(const void *left, const void *right)
{
	const struct slow_call *a = left, *b = right;

	if (a->total != b->total || a->start != b->start)
		return compare_values(b->total, a->total) ?: compare_values(a->start, b->start);
	return compare_values(a->stream, b->stream) ?: compare_values(a->depth, b->depth);
}

static void drop_quick_calls(struct ranking *ranking)
{
	array_sort(&ranking->calls, compare_calls);
	if (ranking->calls.count > ranking->wanted) {
		ranking->calls.count = ranking->wanted;
		ranking->least_total = array_last(&ranking->calls)->total;
	}
}

static inline void offer(struct ranking *ranking, struct slow_call call)
{
	if (likely(call.total < ranking->least_total ||
		   ranking->namesakes[call.function] != ranking->function))
		return;
	array_push(&ranking->calls, call);
	if (ranking->calls.count >= 2 * ranking->wanted + BATCH)
		drop_quick_calls(ranking);
}

static inline void close_call(struct ranking *ranking, uint32_t stream, uint64_t time)
{
	const struct call *call = call_stack_close(&ranking->stack, time);

	if (likely(call->kind == EVENT_ENTRY || call->kind == EVENT_RESUME))
		offer(ranking, (struct slow_call){ call->start, time - call->start, stream,
						   call->function, ranking->stack.count });
}

static void rank_chunk(void *worker, const struct sweep_visit *visit)
{
	struct ranking *ranking = worker;
	struct event events[BATCH];

	if (!visit->follows)
		chunk_open_calls(visit->chunk, &ranking->stack);
	for (size_t count; (count = chunk_decode(visit->chunk, events, BATCH));) {
		for (const struct event *event = events; event < events + count; event++) {
			if (event_closes(event->kind))
				close_call(ranking, visit->chunk->stream, event->time);
			else if (event_opens(event->kind))
				call_stack_open(&ranking->stack, event);
		}
	}
	while (visit->is_last && ranking->stack.count)
		close_call(ranking, visit->chunk->stream, visit->chunk->time);
}

// False, with nothing ranked, if a chunk is damaged.
static bool rank_in_parallel(struct ranking *ranking, struct selection *selection)
{
	size_t count =
		sweep_worker_count(selection, 2 * ranking->wanted * sizeof(struct slow_call));
	_cleanup_free_ struct ranking *workers = xcalloc(count, sizeof(*workers));

	for (size_t i = 0; i < count; i++)
		workers[i] = *ranking;

	bool is_whole = sweep_run(&(struct sweep){ workers, sizeof(*workers), count, rank_chunk },
				  selection);

	for (struct ranking *worker = workers; worker < workers + count; worker++) {
		for (size_t i = 0; is_whole && i < worker->calls.count; i++)
			offer(ranking, worker->calls.items[i]);
		array_free(&worker->calls);
		array_free(&worker->stack);
	}
	return is_whole;
}

static void rank_in_order(struct ranking *ranking, struct selection *selection)
{
	_cleanup_whole_calls_ struct whole_calls *calls =
		whole_calls_create(selection, walk_create(selection));

	for (const struct whole_call *call; (call = whole_calls_next(calls));) {
		if (event_closes(call->ending) && !call->is_inherited)
			offer(ranking, (struct slow_call){ call->start, call->total, call->stream,
							   call->function, call->depth });
	}
}

void slow_calls_init(struct slow_calls *calls, struct selection *selection, uint32_t function,
		     size_t count)
{
	_cleanup_free_ uint32_t *namesakes = selection_namesakes(selection);
	struct ranking ranking = { namesakes, function, count };

	progress_begin("finding the slowest calls", selection_bytes(selection));
	if (!sweep_can_serve(selection) || !rank_in_parallel(&ranking, selection))
		rank_in_order(&ranking, selection);
	progress_end();
	drop_quick_calls(&ranking);
	*calls = ranking.calls;
}
