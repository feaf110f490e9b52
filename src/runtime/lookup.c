// An open-addressed table that readers use without a lock. A key is never removed, and a table
// that was outgrown stays mapped, since a reader may still be in it.
#include "runtime/lookup.h"

#include "runtime/modules.h"
#include "runtime/process.h"

struct slot {
	_Atomic uintptr_t address;
	const struct hook *_Atomic hook;
};

struct table {
	size_t mask;
	size_t count;
	struct slot slots[];
};

static struct table *_Atomic current_table;

static inline struct slot *find_slot(struct table *table, uintptr_t address)
{
	for (size_t at = hash_address(address);; at++) {
		struct slot *slot = &table->slots[at & table->mask];
		uintptr_t key = slot->address;

		if (likely(key == address) || !key)
			return slot;
	}
}

static inline const struct hook *find_hook(uintptr_t address)
{
	struct table *table = current_table;
	struct slot *slot = table ? find_slot(table, address) : NULL;

	return slot && slot->address == address ? slot->hook : NULL;
}

static void insert(struct table *table, uintptr_t address, const struct hook *hook)
{
	struct slot *slot = find_slot(table, address);

	table->count += !slot->address;
	slot->hook = hook;
	slot->address = address;
}

void lookup_add(uintptr_t address, const struct hook *hook)
{
	struct table *old = current_table;

	if (!old || old->count * 2 > old->mask) {
		size_t capacity = old ? (old->mask + 1) * 4 : 512;
		struct table *table = map_memory(sizeof(*table) + capacity * sizeof(struct slot));

		if (!table) {
			process_stop(TROUBLE_NO_MEMORY);
			return;
		}
		table->mask = capacity - 1;
		for (size_t i = 0; old && i <= old->mask; i++) {
			if (old->slots[i].hook)
				insert(table, old->slots[i].address, old->slots[i].hook);
		}
		current_table = table;
	}
	insert(current_table, address, hook);
}

void lookup_forget(struct range addresses)
{
	struct table *table = current_table;

	for (size_t i = 0; table && i <= table->mask; i++) {
		if (range_has(addresses, table->slots[i].address))
			table->slots[i].hook = NULL;
	}
}

static __attribute__((noinline)) const struct hook *ask_for_hook(uintptr_t address)
{
	struct plan_site site;
	uint64_t mask;

	if (!process_lock(&mask))
		return NULL;
	if (!find_hook(address) && modules_identify(address, &site)) {
		struct hook *hook = process_allocate(sizeof(*hook));

		if (hook) {
			hook_init(hook, &site);
			lookup_add(address, hook);
		}
	}
	process_unlock(mask);
	return find_hook(address);
}

const struct hook *lookup_hook(uintptr_t address)
{
	return find_hook(address) ?: ask_for_hook(address);
}
