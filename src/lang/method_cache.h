// From an interpreter's own words for a method, such as its class and its name's address, to ours.
// Any thread may use it with no lock, and an entry may vanish at any time.
#pragma once

#include <stdatomic.h>

#include "lang/hooks.h"

struct method_key {
	uintptr_t words[3];
	uintptr_t stamp; // a new one stands for the same words once they may mean another method
};

enum { METHOD_CACHE_SETS = 1 << 13, METHOD_CACHE_WAYS = 2 };

// `check` is the key's hash mixed with `method`, so halves of two different writes never match.
struct method_cache_entry {
	_Atomic uint64_t check;
	struct method *_Atomic method;
};

HOOK_EXTERN struct method_cache_entry method_cache[METHOD_CACHE_SETS][METHOD_CACHE_WAYS];

static inline uint64_t method_cache_mix(uint64_t hash, uint64_t word)
{
	unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t method_cache_mix_text(uint64_t hash, const char *text)
{
	for (; *text; text++)
		hash = method_cache_mix(hash, (uint8_t)*text);
	return hash;
}

static inline struct method_cache_entry *method_cache_set(struct method_key key, uint64_t *check)
{
	uint64_t hash = 0x243f6a8885a308d3;

	for (size_t i = 0; i < 3; i++)
		hash = method_cache_mix(hash, key.words[i]);
	*check = method_cache_mix(hash, key.stamp);
	return method_cache[(hash >> 32) % METHOD_CACHE_SETS];
}

// NULL if it is not there.
static inline struct method *method_cache_find(struct method_key key)
{
	uint64_t check;
	struct method_cache_entry *set = method_cache_set(key, &check);

	for (size_t way = 0; way < METHOD_CACHE_WAYS; way++) {
		struct method *method =
			atomic_load_explicit(&set[way].method, memory_order_acquire);

		if (atomic_load_explicit(&set[way].check, memory_order_relaxed) ==
		    (check ^ (uintptr_t)method))
			return method;
	}
	return NULL;
}

// Interns the method, remembers it, and returns it.
struct method *method_cache_add(struct method_key key,
				const struct method_description *description);
