#include "runtime/capture.h"

#include "runtime/events.h"
#include "runtime/peek.h"
#include "runtime/process.h"
#include "runtime/readings.h"

// Little enough for the stack of a fiber or a signal handler, and room for a few short strings.
enum { QUICK_WORDS = 56 };

struct copy {
	uint64_t *words;
	size_t count, capacity;
};

// A copy, since the agent may replace the recipe at any moment.
static struct capture_plan plan_of(const struct moment *moment)
{
	const struct recipe *recipe = &process.pool->cookbook.recipes[moment->code - RAW_ENTRY];
	struct capture_plan plan;

	__atomic_load(moment->is_exit ? &recipe->exit : &recipe->entry, &plan, __ATOMIC_ACQUIRE);
	return plan;
}

struct hook_capture capture_describe(uint32_t code)
{
	const struct recipe *recipe = capture_recipe(code);
	struct hook_capture capture = {};

	if (!recipe)
		return capture;

	size_t words = recipe->entry.integers + recipe->entry.vectors;

	if (!capture_plan_is_empty(&recipe->entry))
		capture.header = (uint32_t)RAW_VALUES_HEADER(0, code, words);
	capture.bytes = words ? (1 + words) * sizeof(uint64_t) : 0;
	capture.vectors_at =
		recipe->entry.vectors ? (1 + recipe->entry.integers) * sizeof(uint64_t) : 0;
	if (!capture_plan_is_empty(&recipe->exit))
		capture.frame_flags = FRAME_RESULT;
	if (capture_plan_is_plain(&recipe->exit) && recipe->exit.integers == 1 &&
	    recipe->exit.vectors == 1)
		capture.frame_flags |= FRAME_PLAIN_RESULT;
	return capture;
}

// Gives an address that cannot be read if a hop fails.
static uintptr_t follow(const struct reach *reach, const uint64_t *registers, uintptr_t slot)
{
	uintptr_t address = reach->base == BASE_STACK ? cpu_stack_arguments(slot) :
							registers[reach->base];

	for (size_t i = 0; i < reach->hop_count; i++) {
		uintptr_t from = address + reach->hops[i];

		if (peek(&address, from, sizeof(address), slot) != sizeof(address))
			return 0;
	}
	return address + reach->offset;
}

struct fetched {
	size_t length;
	enum fetch_outcome outcome;
};

// There is room for one byte more than `most`, which tells whether the string goes on.
static struct fetched fetch_string(char *to, uintptr_t address, size_t most, uintptr_t slot)
{
	size_t length = peek_string(to, address, most + 1, slot);

	if (length && !to[length - 1])
		return (struct fetched){ length - 1, FETCH_WHOLE };
	return (struct fetched){ length < most ? length : most, length ? FETCH_CUT : FETCH_FAILED };
}

static struct fetched fetch_std_string(char *to, uintptr_t address, size_t most, uintptr_t slot)
{
	struct {
		uintptr_t text, length;
	} string;

	if (peek(&string, address, sizeof(string), slot) != sizeof(string))
		return (struct fetched){};

	size_t length = peek(to, string.text, string.length < most ? string.length : most, slot);

	if (length == string.length)
		return (struct fetched){ length, FETCH_WHOLE };
	return (struct fetched){ length, length ? FETCH_CUT : FETCH_FAILED };
}

static struct fetched fetch_bytes(char *to, uint32_t kind, uintptr_t address, size_t size,
				  uintptr_t slot)
{
	bool whole;

	if (kind == FETCH_STRING)
		return fetch_string(to, address, size, slot);
	if (kind == FETCH_STD_STRING)
		return fetch_std_string(to, address, size, slot);
	if (kind == FETCH_FLOAT_STACK)
		whole = size == FLOAT_STACK_BYTES && cpu_read_float_stack((void *)to);
	else
		whole = peek(to, address, size, slot) == size;
	return (struct fetched){ size, whole ? FETCH_WHOLE : FETCH_FAILED };
}

// False if there is too little room.
static bool add_fetch(struct copy *copy, const struct fetch *fetch, uintptr_t slot)
{
	if (copy->capacity - copy->count < 3)
		return false;

	uint64_t *status = &copy->words[copy->count];
	size_t room = (copy->capacity - copy->count - 1) * sizeof(uint64_t) - 1;
	bool is_string = fetch->kind == FETCH_STRING || fetch->kind == FETCH_STD_STRING;

	if (fetch->size > room && !is_string)
		return false;

	uintptr_t address =
		fetch->kind == FETCH_FLOAT_STACK ? 0 : follow(&fetch->reach, copy->words, slot);
	struct fetched fetched = fetch_bytes((char *)(status + 1), fetch->kind, address,
					     fetch->size < room ? fetch->size : room, slot);

	if (fetched.outcome == FETCH_CUT && fetched.length == room && fetch->size > room)
		return false;
	if (fetched.outcome == FETCH_FAILED) {
		status[1] = address;
		fetched.length = sizeof(uint64_t);
	}
	*status = fetched.length << 2 | fetched.outcome;
	copy->count += 1 + round_up(fetched.length, sizeof(uint64_t)) / sizeof(uint64_t);
	return true;
}

// False if there is too little room.
static bool add_values(struct copy *copy, const struct capture_plan *plan,
		       const struct moment *moment)
{
	const struct fetch *fetches = process.pool->cookbook.fetches + plan->first_fetch;

	for (unsigned i = 0; i < plan->integers; i++)
		copy->words[copy->count++] = moment->is_exit ?
						     cpu_integer_result(moment->registers, i) :
						     moment->registers->arguments[i];
	for (unsigned i = 0; i < plan->vectors; i++)
		copy->words[copy->count++] = cpu_vector_register(i);
	for (unsigned i = 0; i < plan->fetch_count; i++) {
		if (!add_fetch(copy, &fetches[i], moment->slot))
			return false;
	}
	return true;
}

static bool lacks_registers(const struct capture_plan *plan, const struct moment *moment)
{
	return !moment->registers && (plan->integers || plan->vectors || plan->fetch_count);
}

bool capture_commit(struct thread *thread, struct change *change, const struct moment *moment)
{
	const struct capture_plan taken = plan_of(moment), *plan = &taken;
	uint64_t words[1 + QUICK_WORDS + 1];
	struct copy copy = { words + 1, 0, QUICK_WORDS };

	// Words that are no events would spoil the count of dropped calls.
	if (thread->chunk < 0 || lacks_registers(plan, moment))
		return cpu_commit(thread, change);
	if ((plan->readings & ~READS_CALLSITE) || !add_values(&copy, plan, moment))
		return false;
	if (plan->readings)
		copy.words[copy.count++] = moment->return_address;
	if (change->position + 1 + copy.count >= thread->limit)
		return false;
	// Reading memory is slow, and is no part of the call.
	if (plan->fetch_count && !moment->is_exit) {
		uint64_t now = read_clock();

		if (thread->epoch != epoch_of(now))
			return false;
		change->event = RAW_EVENT(moment->code, now);
	}
	words[0] = RAW_VALUES_HEADER(RAW_VALUES, moment->code, copy.count);
	return cpu_commit_words(thread, change, words, 1 + copy.count);
}

uint64_t *capture_room(void)
{
	static uint64_t *words;

	words = words ?: map_memory(MOST_CAPTURE_WORDS * sizeof(*words));
	if (!words)
		process_stop(TROUBLE_NO_MEMORY);
	return words;
}

void capture_log(struct thread *thread, const struct moment *moment)
{
	const struct capture_plan taken = plan_of(moment), *plan = &taken;
	uint64_t *words = capture_room();
	struct copy copy = { words, 0, MOST_CAPTURE_WORDS - READING_KINDS * READING_WORDS - 1 };

	if (!words || lacks_registers(plan, moment) || !add_values(&copy, plan, moment))
		return;
	for (unsigned kind = 0; kind < READING_KINDS; kind++) {
		if (!(plan->readings >> kind & 1))
			continue;
		reading_take(thread, kind, words + copy.count);
		copy.count += READING_WORDS;
	}
	if (plan->readings & READS_CALLSITE)
		words[copy.count++] = moment->return_address;
	events_log_words(thread, moment->code, words, copy.count);
}
