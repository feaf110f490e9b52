#include "runtime/watches.h"

#include <linux/rseq.h>

#include "runtime/events.h"

// A change is shown once, by the first thread that notices it.
static struct watch {
	uintptr_t address;
	uint32_t size;
	uint32_t index; // in the cookbook
	_Atomic uint64_t last;
} watches[MOST_WATCHED];
static size_t watch_count;

// One load where the size allows, so that a value is never half of one and half of another.
static uint64_t read_variable(const struct watch *watch)
{
	uint64_t value = 0;

	switch (watch->size) {
	case sizeof(uint64_t):
		return *(const volatile uint64_t *)watch->address;
	case sizeof(uint32_t):
		return *(const volatile uint32_t *)watch->address;
	case sizeof(uint16_t):
		return *(const volatile uint16_t *)watch->address;
	default:
		memcpy(&value, (const void *)watch->address, watch->size);
		return value;
	}
}

void watches_add_module(uint32_t module, uintptr_t bias)
{
	for (uint32_t i = 0; i < MOST_WATCHED && watch_count < MOST_WATCHED; i++) {
		struct watched_variable variable = process.pool->cookbook.watched[i];
		struct watch *watch = &watches[watch_count];

		if (variable.module != module || variable.size > sizeof(uint64_t))
			continue;
		*watch = (struct watch){ bias + variable.address, variable.size, i };
		watch->last = read_variable(watch);
		watch_count++;
	}
}

void watches_forget(void)
{
	watch_count = 0;
}

// Plus one.
static uint32_t current_cpu(const struct thread *thread)
{
	uint32_t cpu = 0;

	if (thread->restartable) {
		const volatile struct rseq *area =
			(void *)((uintptr_t)thread->section - offsetof(struct rseq, rseq_cs));

		return area->cpu_id + 1;
	}
	system_call(getcpu, &cpu, NULL, NULL);
	return cpu + 1;
}

bool watches_differ(const struct thread *thread)
{
	for (size_t i = 0; i < watch_count; i++) {
		if (read_variable(&watches[i]) != watches[i].last)
			return true;
	}
	return process.settings.watches_cpu && current_cpu(thread) != thread->watched_cpu;
}

static void log_watch(struct thread *thread, uint32_t index, uint64_t value)
{
	events_log_words(thread, 0, &value, 1);
	events_log_value(thread, RAW_WATCH, index);
}

void watches_log(struct thread *thread)
{
	uint32_t cpu = process.settings.watches_cpu ? current_cpu(thread) : 0;

	if (cpu != thread->watched_cpu)
		log_watch(thread, WATCH_CPU, cpu - 1);
	thread->watched_cpu = cpu;
	for (struct watch *watch = watches; watch < watches + watch_count; watch++) {
		uint64_t value = read_variable(watch);

		if (value != watch->last)
			log_watch(thread, watch->index, value);
		watch->last = value;
	}
}
