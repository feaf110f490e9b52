// Copying a call's arguments, result and readings, as its recipe says.
#pragma once

#include "runtime/state.h"

// One end of a call.
struct moment {
	uint32_t code; // of its entry event
	bool is_exit;
	const struct registers *registers; // NULL with paired hooks, which see no values
	uintptr_t slot, return_address; // at an entry
};

// NULL if the function with this entry code has none.
static inline const struct recipe *capture_recipe(uint32_t code)
{
	uint32_t function = code - RAW_ENTRY;

	return process.settings.captures && function < MOST_RECIPES ?
		       &process.pool->cookbook.recipes[function] :
		       NULL;
}

// What a hook with this entry code needs to know of its recipe.
struct hook_capture capture_describe(uint32_t code);

// The hook, or if the agent has replaced its recipe, a copy that follows the new one.
static inline const struct hook *capture_update(const struct hook *hook, struct hook *copy)
{
	const struct recipe *recipe =
		unlikely(process.settings.steered) ? capture_recipe(hook->code) : NULL;

	if (!recipe || !recipe->is_replaced)
		return hook;
	*copy = *hook;
	copy->capture = capture_describe(hook->code);
	return copy;
}

// As cpu_commit(), with the values before the event. Also false if they need an acquired thread.
bool capture_commit(struct thread *thread, struct change *change, const struct moment *moment);

// With the thread acquired: logs the values, for the event that is logged next.
void capture_log(struct thread *thread, const struct moment *moment);
// MOST_CAPTURE_WORDS words to gather values in, or NULL. The lock guards them.
uint64_t *capture_room(void);
