#include "record/attach/way_native.h"

#include "base/file.h"
#include "inject/obstacles.h"

static struct error *check(struct visit *visit)
{
	const struct record_options *options = visit->options;
	struct target *target = &visit->target;
	uint64_t unused;

	TRY(check_permission(target->pid));
	TRY(check_process(target, (visit->filters->captures & CAPTURE_READINGS ? USE_READINGS : 0) |
					  (visit->needs_file ? USE_FILE : 0)));
	if (!options->force && !options->patches.count && !target_has_hooks(target)) {
		struct error *err = error_new(
			"%s has no tracing hooks, so only its library calls would be seen",
			target->name);

		err = error_hint(err, "to trace its functions:  %s record --attach %d -P .",
				 options->name, target->pid);
		return error_hint(err, "to see just those calls: %s record --attach %d --force",
				  options->name, target->pid);
	}
	TRY(image_init(&visit->image, visit->runtime));
	return image_find(&visit->image, target->pid, &unused);
}

static struct error *enter(struct visit *visit)
{
	return inject_join(&visit->injection, &visit->target);
}

struct family {
	ARRAY_FIELDS(pid_t);
	struct map known;
};

static void add_member(struct family *family, pid_t pid)
{
	if (pid > 0 && !map_get(&family->known, pid)) {
		map_set(&family->known, pid, true);
		array_push(family, pid);
	}
}

static void add_children(struct family *family, pid_t pid)
{
	_cleanup_buffer_ struct buffer list = {};
	struct thread_ids threads = {};

	list_threads(pid, &threads);
	array_for_each(tid, &threads) {
		_cleanup_free_ char *path = xasprintf("/proc/%d/task/%d/children", pid, *tid);

		if (!read_file(path, 64 << 20, &list))
			continue;
		for (char *at = (char *)list.items; *at; at += !!*at)
			add_member(family, (pid_t)strtol(at, &at, 10));
	}
	array_free(&threads);
}

// A child whose parent has ended is known by the chunks that it has written to.
static void add_writers(struct family *family, const struct pool *pool)
{
	for (uint32_t index = 0; index < MIN(pool->chunks_used, POOL_CHUNKS); index++) {
		const struct pool_task *task = &pool->headers[index].task;

		if (pool->states[index] >= CHUNK_ACTIVE && !(task->flags & TASK_FOREIGN))
			add_member(family, task->pid);
	}
}

// Children that were forked meanwhile have the patches too. Those of a process that has its code
// back are all there are.
static struct error *leave(struct visit *visit)
{
	struct family family = {};
	struct error *err = NULL;

	if (!visit->injection.address)
		return NULL;
	add_member(&family, visit->target.pid);
	for (size_t i = 0; i < family.count; i++) {
		err = error_first(err, inject_leave(&visit->injection, family.items[i]));
		add_children(&family, family.items[i]);
		if (i + 1 == family.count)
			add_writers(&family, visit->shared->pool);
	}
	array_free(&family);
	map_deinit(&family.known);
	return err;
}

const struct way_in native_way = {
	.means = "the runtime, injected with ptrace",
	.runtime_name = INJECTED_RUNTIME_NAME,
	.patches = true,
	.check = check,
	.enter = enter,
	.leave = leave,
	.takes_file = true,
};
