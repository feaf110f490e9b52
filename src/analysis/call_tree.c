#include "analysis/call_tree.h"

#include "analysis/fleet.h"
#include "analysis/summary.h"
#include "analysis/sweep.h"
#include "analysis/walk.h"
#include "base/progress.h"
#include "trace/plain.h"

// A worker's tree can be as large as the whole one, so it is assumed to be a large one.
enum { LONGEST_RUN = 4096, WORKER_BYTES = 5 << 20 };

struct job {
	struct selection *selection;
	struct tree_options options;
	uint32_t *namesakes; // by function
	uint32_t *leaders; // by stream: the one that names its root
	bool is_scoped; // the workers apply the filters themselves
};

// An open call. The bottom frame of a stack is the root's.
struct frame {
	uint64_t start;
	uint64_t children;
	uint32_t path;
	uint32_t kind; // EVENT_ATTACH also for a call that is out of scope
	struct scope scope; // if the job is scoped
};

struct frames {
	ARRAY_FIELDS(struct frame);
};

struct worker {
	const struct job *job;
	struct paths paths;
	struct frames stack;
	struct call_stack adopted;
	char spare[64]; // keeps the next worker out of these cache lines
};

static bool is_counted(uint32_t kind)
{
	return kind == EVENT_ENTRY || kind == EVENT_RESUME;
}

static void open_root(struct worker *worker, struct frames *stack, uint32_t stream)
{
	uint32_t root = paths_child(&worker->paths, 0, worker->job->leaders[stream]);

	stack->count = 0;
	array_push(stack, (struct frame){ .path = root,
					  .kind = EVENT_ATTACH,
					  .scope = filters_outermost_scope(
						  &worker->job->selection->filters) });
}

// Gives a new frame its scope, and says whether its call is shown.
static inline bool enter_scope(const struct selection *selection, struct frame *frame,
			       uint32_t function)
{
	frame->scope = frame[-1].scope;
	return scope_enter(&frame->scope, selection->rules.treatments.items[function].action,
			   filters_depth_limit(&selection->filters)) == SCOPE_SHOWN;
}

// Field by field: copying a struct that was just built from narrower stores stalls the processor.
static inline void open_frame(struct worker *worker, struct frames *stack, const struct call *call)
{
	const struct job *job = worker->job;

	array_reserve(stack, stack->count + 1);

	struct frame *frame = &stack->items[stack->count++];

	frame->start = call->start;
	frame->children = call->children;
	frame->path = frame[-1].path;
	frame->kind = call->kind;
	if (job->is_scoped && !enter_scope(job->selection, frame, call->function))
		frame->kind = EVENT_ATTACH;
	if (frame->kind != EVENT_ATTACH)
		frame->path =
			paths_child(&worker->paths, frame->path, job->namesakes[call->function]);
}

static inline void add_time(struct path *path, uint64_t start, uint64_t total, uint64_t self)
{
	path->first_start = MIN(path->first_start, start);
	path->numbers.total.sum += total;
	path->numbers.self.sum += self;
}

static inline void note_call(struct path *path, uint64_t total, uint64_t self)
{
	call_times_note(&path->numbers.total, total);
	call_times_note(&path->numbers.self, self);
}

// `is_whole` is false if the call is only suspended, or was before.
static inline void close_frame(struct worker *worker, struct frames *stack, uint64_t time,
			       bool is_whole)
{
	struct frame *frame = &stack->items[--stack->count];
	struct path *path = &worker->paths.items[frame->path];
	uint64_t total = MAX(subtract_or_zero(time, frame->start), frame->children);

	if (frame->kind == EVENT_ATTACH) {
		frame[-1].children += frame->children;
		return;
	}
	frame[-1].children += total;
	add_time(path, frame->start, total, total - frame->children);
	path->numbers.calls += is_counted(frame->kind);
	if (is_whole && is_counted(frame->kind))
		note_call(path, total, total - frame->children);
}

// open_frame() and close_frame() for a run of plain events, in one loop with their decoding.
static _inlined_ void count_plain_run(struct worker *worker, struct chunk *chunk, bool is_scoped)
{
	array_reserve(&worker->stack, worker->stack.count + LONGEST_RUN);

	struct plain_run run = plain_run_begin(chunk, LONGEST_RUN);
	struct frame *top = array_last(&worker->stack);
	const uint32_t *namesakes = worker->job->namesakes;
	const struct selection *selection = worker->job->selection;
	uint64_t time = chunk->time;

	for (struct plain_event event; plain_run_peek(&run, &event); plain_run_take(&run, &event)) {
		if (event.function < run.functions) {
			time += event.step;
			top++;
			top->children = 0;
			if (is_scoped && !enter_scope(selection, top, event.function)) {
				top->path = top[-1].path;
				top->kind = EVENT_ATTACH;
				continue;
			}
			top->path = paths_child(&worker->paths, top[-1].path,
						namesakes[event.function]);
			top->start = time;
			top->kind = EVENT_ENTRY;
			continue;
		}
		if (is_scoped && event.function == PLAIN_EXIT && top->kind == EVENT_ATTACH &&
		    top > worker->stack.items) {
			time += event.step;
			top--;
			continue;
		}
		if (unlikely(event.function != PLAIN_EXIT || top->kind != EVENT_ENTRY)) {
			if (!plain_run_skip_note(&run, chunk, &event))
				break;
			time += event.step;
			continue;
		}
		time += event.step;

		struct path *path = &worker->paths.items[top->path];
		uint64_t total = MAX(time - top->start, top->children);

		add_time(path, top->start, total, total - top->children);
		note_call(path, total, total - top->children);
		path->numbers.calls++;
		top--;
		top->children += total;
	}
	worker->stack.count = top + 1 - worker->stack.items;
	plain_run_end(&run, chunk, time, worker->stack.count - 1);
}

static void count_plain(struct worker *worker, struct chunk *chunk)
{
	if (worker->job->is_scoped)
		count_plain_run(worker, chunk, true);
	else
		count_plain_run(worker, chunk, false);
}

static void count_chunk(void *argument, const struct sweep_visit *visit)
{
	struct worker *worker = argument;
	struct frames *stack = &worker->stack;
	struct chunk *chunk = visit->chunk;

	worker->paths.rank = visit->number << 32;
	if (!visit->follows) {
		open_root(worker, stack, chunk->stream);
		chunk_open_calls(chunk, &worker->adopted);
		array_for_each(call, &worker->adopted)
			open_frame(worker, stack, call);
	}
	for (struct event event; chunk_decode(chunk, &event, 1); count_plain(worker, chunk)) {
		worker->adopted.count = 0;
		if (event_opens(event.kind))
			open_frame(worker, stack, call_stack_open(&worker->adopted, &event));
		else if (event_closes(event.kind))
			close_frame(worker, stack, event.time, true);
	}
	while (visit->is_last && stack->count > 1)
		close_frame(worker, stack, chunk->time, true);
}

// False, with nothing counted, if a chunk is damaged.
static bool count_in_parallel(const struct job *job, struct paths *paths)
{
	size_t count = sweep_worker_count(job->selection, WORKER_BYTES);
	_cleanup_free_ struct worker *workers = xcalloc(count, sizeof(*workers));

	for (size_t i = 0; i < count; i++) {
		workers[i].job = job;
		paths_init(&workers[i].paths);
	}

	bool is_whole = sweep_run(&(struct sweep){ workers, sizeof(*workers), count, count_chunk },
				  job->selection);

	if (is_whole) {
		*paths = workers[0].paths;
		workers[0].paths = (struct paths){};
	}
	for (size_t i = 0; i < count; i++) {
		if (is_whole)
			paths_merge(paths, &workers[i].paths);
		paths_deinit(&workers[i].paths);
		array_free(&workers[i].stack);
		array_free(&workers[i].adopted);
	}
	return is_whole;
}

static void open_step(struct worker *worker, struct frames *stack, const struct step *step)
{
	struct call call = { .start = step->event->time,
			     .function = step->event->function,
			     .kind = step->event->kind };

	if (!stack->count)
		open_root(worker, stack, step->stream);
	if (call.kind == EVENT_RESUME)
		call.start = MAX(step->call->start, worker->job->selection->rules.start);
	open_frame(worker, stack, &call);
	if (call.kind == EVENT_ATTACH && !worker->job->options.nest_fibers)
		array_last(stack)->path = stack->items[0].path;
}

static void close_step(struct worker *worker, struct frames *stack, const struct step *step)
{
	struct frame *frame = array_last(stack);
	bool ends = step->event->kind != EVENT_PAUSE;
	uint64_t time = step->event->time;

	if (frame->kind == EVENT_CONTINUE && ends && is_counted(step->call->kind))
		note_call(&worker->paths.items[frame->path], time - step->call->start,
			  subtract_or_zero(time - step->call->start, step->call->children));
	if (frame->kind == EVENT_ATTACH && !worker->job->options.nest_fibers) {
		// The calls that wait for the fiber start later, by the time that it ran.
		for (struct frame *host = stack->items + 1; host < frame; host++) {
			struct path *path = &worker->paths.items[host->path];

			path->first_start = MIN(path->first_start, host->start);
			host->start += frame->children;
		}
		frame->children = 0;
	}
	close_frame(worker, stack, time, ends);
}

static void count_in_order(const struct job *job, struct paths *paths)
{
	size_t stream_count = job->selection->trace->catalog.streams.count;
	_cleanup_free_ struct frames *stacks = xcalloc(stream_count, sizeof(*stacks));
	_cleanup_walk_ struct walk *walk = walk_create(job->selection);
	struct worker worker = { .job = job };

	paths_init(&worker.paths);
	for (struct step step; walk_next(walk, &step);) {
		if (event_opens(step.event->kind))
			open_step(&worker, &stacks[step.stream], &step);
		else if (event_closes(step.event->kind))
			close_step(&worker, &stacks[step.stream], &step);
	}
	for (size_t i = 0; i < stream_count; i++)
		array_free(&stacks[i]);
	*paths = worker.paths;
}

static uint32_t *choose_leaders(const struct selection *selection, enum tree_roots roots)
{
	const struct catalog *catalog = &selection->trace->catalog;
	uint32_t *leaders = xcalloc(catalog->streams.count, sizeof(*leaders));
	_cleanup_map_ struct map firsts = {};

	for (size_t i = 0; roots != TREE_MERGED && i < catalog->streams.count; i++) {
		uint32_t key = selection->fleet ? selection->fleet->programs[i] :
						  catalog->streams.items[i].image;

		if (!map_get(&firsts, key))
			map_set(&firsts, key, i + 1);
		leaders[i] = map_get(&firsts, key) - 1;
	}
	return leaders;
}

// What a scoped worker takes for self time is wrong for a call that spans chunks.
static void derive_self_times(struct call_tree *tree)
{
	array_for_each(node, tree) {
		uint64_t self = node->numbers.total.sum;

		call_node_for_each_child(child, node)
			self = subtract_or_zero(self, child->numbers.total.sum);
		node->numbers.self = (struct call_times){ .sum = self };
	}
}

static void add_member(const struct job *job, struct paths *paths, struct fleet_member *member)
{
	_cleanup_call_tree_ struct call_tree tree;

	call_tree_init(&tree, &member->selection, job->options);

	_cleanup_free_ uint32_t *ids = xcalloc(tree.count, sizeof(*ids)); // by node

	array_for_each(node, &tree) {
		uint32_t *id = &ids[node - tree.items];

		if (!node->depth) {
			*id = paths_child(paths, 0,
					  job->options.roots == TREE_MERGED ?
						  0 :
						  member->programs[node->stream]);
			continue;
		}
		*id = paths_child(paths, ids[node->parent],
				  job->namesakes[member->functions[node->function]]);
		path_add(&paths->items[*id], &node->numbers);
	}
}

void call_tree_init(struct call_tree *tree, struct selection *selection,
		    struct tree_options options)
{
	struct job job = { selection, options, selection_namesakes(selection),
			   choose_leaders(selection, options.roots) };
	_cleanup_paths_ struct paths paths = {};

	progress_begin("building the call tree", selection_bytes(selection));
	job.is_scoped = selection->sieved && options.no_self_extremes &&
			sweep_can_serve_in_scope(selection);
	if (selection->summary) {
		summary_fill_paths(selection, options.roots, &paths);
	} else if (!(job.is_scoped || sweep_can_serve(selection)) ||
		   !count_in_parallel(&job, &paths)) {
		job.is_scoped = false;
		count_in_order(&job, &paths);
	}
	progress_end();
	fleet_for_each(member, options.without_fleet ? NULL : selection->fleet)
		add_member(&job, &paths, member);
	if (options.roots == TREE_MERGED)
		paths_child(&paths, 0, 0);
	paths_to_tree(&paths, tree);
	if (job.is_scoped)
		derive_self_times(tree);
	free(job.namesakes);
	free(job.leaders);
}
