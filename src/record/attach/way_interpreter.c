#include "record/attach/way_interpreter.h"

#include "inject/descriptor.h"
#include "inject/library.h"
#include "inject/obstacles.h"
#include "record/attach/ways.h"

#define MEANS "its own hooks, injected with ptrace"

static struct error *check(struct visit *visit)
{
	TRY(check_permission(visit->target.pid));
	return check_process(&visit->target, USE_LOADER | (visit->needs_file ? USE_FILE : 0));
}

static struct error *load(struct visit *visit, struct caller *caller, uint64_t *handle)
{
	TRY(caller_begin(caller, &visit->target,
			 language_find_runtime(visit->language, &visit->target)));
	return caller_load(caller, visit->runtime, handle);
}

static struct error *join(struct visit *visit, struct caller *caller, uint64_t handle,
			  uint64_t *result)
{
	int theirs = -1;

	if (!visit->needs_file)
		return caller_call(caller, handle, "callsight_join", visit->shared->id, result);
	TRY(pause_give_descriptor(&caller->pause, caller->instruction, caller->room,
				  visit->injection.pool_file, &theirs));

	struct error *err =
		caller_call(caller, handle, "callsight_join", POOL_FILE_ID(theirs), result);

	pause_close_descriptor(&caller->pause, caller->instruction, theirs);
	return err;
}

static struct error *enter(struct visit *visit)
{
	_cleanup_caller_ struct caller caller = {};
	uint64_t handle, result;

	TRY(load(visit, &caller, &handle));
	TRY(join(visit, &caller, handle, &result));
	if ((int)result)
		return join_failure(&visit->target, (int)result);
	return caller_call(&caller, handle, "callsight_start_hooks", 0, &result);
}

// The hooks then remove themselves. If this fails, and in children, they do so a little later, when
// the runtime finds the pool closed.
static struct error *leave(struct visit *visit)
{
	_cleanup_caller_ struct caller caller = {};
	uint64_t handle, result;

	if (process_has_pool(visit->target.pid, visit->shared->id))
		error_free(load(visit, &caller, &handle) ?:
				   caller_call(&caller, handle, "callsight_leave", 0, &result));
	return NULL;
}

// Python's hook starts as soon as it gets the GIL. Ruby's starts when the program next runs.
const struct way_in python_way = {
	.means = MEANS,
	.runtime_name = LANGUAGES_RUNTIME_NAME,
	.check = check,
	.enter = enter,
	.leave = leave,
	.takes_file = true,
	.awaits_hook = true,
};

const struct way_in ruby_way = {
	.means = MEANS,
	.runtime_name = LANGUAGES_RUNTIME_NAME,
	.check = check,
	.enter = enter,
	.leave = leave,
	.takes_file = true,
};
