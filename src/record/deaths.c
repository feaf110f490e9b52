#include "record/deaths.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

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

static uint64_t hash_stack(const struct call_stack *stack)
{
	uint64_t hash = 0;

	array_for_each(call, stack)
		hash = XXH64(&call->function, sizeof(call->function), hash);
	return hash;
}

static bool was_listed(const struct deaths *deaths, uint64_t hash)
{
	for (size_t i = 0; i < deaths->listed_stack_count; i++) {
		if (deaths->listed_stacks[i] == hash)
			return true;
	}
	return false;
}

void deaths_report_child(struct deaths *deaths, const struct pool_task *task,
			 const struct call_stack *stack)
{
	if (!stack->count || explains_end(deaths, array_last(stack)))
		return;
	if (task->pid != deaths->last_child) {
		deaths->children++;
		deaths->last_child = task->pid;
		deaths->lists_last_child = false;
	}

	uint64_t hash = hash_stack(stack);
	bool is_news = !was_listed(deaths, hash);

	if (!deaths->lists_last_child) {
		if (!is_news || deaths->listed_children == CHILDREN_LISTED)
			return;
		deaths->lists_last_child = true;
		deaths->listed_children++;
		log_warning("process %d (%s) was killed, or ended without exit() or _exit()",
			    task->pid, task->name);
	}
	deaths_list_calls(deaths, task, stack);
	if (is_news && deaths->listed_stack_count < REMEMBERED_STACKS)
		deaths->listed_stacks[deaths->listed_stack_count++] = hash;
}

void deaths_finish(const struct deaths *deaths)
{
	size_t others = deaths->children - deaths->listed_children;

	if (others)
		log_warning("%zu more %s ended in that way; replay shows inside which calls",
			    others, others == 1 ? "process" : "processes");
}
