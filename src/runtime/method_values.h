// Writing the values that a language's hook has read, as abi/methods.h lays them out.
#pragma once

#include "runtime/methods.h"
#include "runtime/state.h"

// A method's arguments, or its result.
struct method_values {
	const struct simple_value *all;
	uint32_t wanted; // a bit for each index there
};

// Gives how many words they take. They are all there only if that is no more than `room`.
size_t method_values_put(uint64_t *words, size_t room, const struct simple_value *all,
			 uint32_t wanted);

// With the thread acquired: logs them, for the event that is logged next.
void method_values_log(struct thread *thread, uint32_t code, struct method_values values);
