// A hash map from numbers, or from strings, to non-zero values. A zeroed one is empty.
// One map takes one kind of key. String keys are borrowed.
#pragma once

#include "base/common.h"

struct map_entry {
	uint64_t key; // the number, or the hash of the text
	const char *text;
	uintptr_t value; // 0 in a free entry
};

struct map {
	struct map_entry *entries;
	size_t capacity;
	size_t count;
};

void map_deinit(struct map *map);
#define _cleanup_map_ _cleanup_(map_deinit)

// The lookups give 0 for a missing key.
uintptr_t map_get(const struct map *map, uint64_t key);
void map_set(struct map *map, uint64_t key, uintptr_t value);
uintptr_t map_remove(struct map *map, uint64_t key);

uintptr_t map_get_text(const struct map *map, const char *text);
void map_set_text(struct map *map, const char *text, uintptr_t value);

#define map_for_each(entry, map)                                         \
	for (struct map_entry *entry = (map)->entries;                   \
	     entry && entry < (map)->entries + (map)->capacity; entry++) \
		if (entry->value)
