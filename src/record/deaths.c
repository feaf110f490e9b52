#include "record/deaths.h"

#include "base/log.h"
#include "base/text.h"

enum { CALLS_LISTED = 32, CHILDREN_LISTED = 8 };

void deaths_list_calls(const struct deaths *deaths, const struct pool_task *task,
		       const struct call_stack *stack)
{
	if (stack->count)
		log_detail("thread %d was inside:", task->tid);
	for (size_t depth = stack->count, shown = 0; depth--; shown++) {
		if (shown == CALLS_LISTED) {
			log_detail("  ... and %zu more", depth + 1);
			return;
		}
		if (stack->items[depth].kind == EVENT_ATTACH)
			continue;

		_cleanup_free_ char *name = demangle(
			deaths->catalog->functions.items[stack->items[depth].function].name,
			deaths->demangle);

		log_detail("  [%zu] %s", depth, name);
	}
}

// A child of clone() ends when its outermost call returns, without passing through the runtime.
static bool explains_end(const struct deaths *deaths, const struct call *innermost)
{
	const char *name = deaths->catalog->functions.items[innermost->function].name;

	return innermost->kind == EVENT_ATTACH ||
	       (innermost->kind == EVENT_INHERIT && text_equal(name, "clone"));
}

void deaths_report_child(struct deaths *deaths, const struct pool_task *task,
			 const struct call_stack *stack)
{
	if (!stack->count || explains_end(deaths, array_last(stack)))
		return;
	if (task->pid != deaths->last_child && ++deaths->children <= CHILDREN_LISTED)
		log_warning("process %d (%s) was killed, or ended without exit() or _exit()",
			    task->pid, task->name);
	deaths->last_child = task->pid;
	if (deaths->children <= CHILDREN_LISTED)
		deaths_list_calls(deaths, task, stack);
}

void deaths_finish(const struct deaths *deaths)
{
	if (deaths->children <= CHILDREN_LISTED)
		return;
	log_warning("%zu more processes ended in that way", deaths->children - CHILDREN_LISTED);
	log_detail("replay lists the calls that each was inside");
}
