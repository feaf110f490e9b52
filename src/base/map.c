// Open addressing with linear probing, at most half full.
#include "base/map.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static size_t home_of(const struct map *map, uint64_t key)
{
	return (key * 0x9e3779b97f4a7c15 >> 32) & (map->capacity - 1);
}

static struct map_entry *find(const struct map *map, uint64_t key, const char *text)
{
	for (size_t at = home_of(map, key);; at = (at + 1) & (map->capacity - 1)) {
		struct map_entry *entry = &map->entries[at];

		if (!entry->value || (entry->key == key && (!text || !strcmp(entry->text, text))))
			return entry;
	}
}

static void insert(struct map *map, struct map_entry added)
{
	if (map->count * 2 >= map->capacity) {
		struct map old = *map;

		map->capacity = old.capacity ? old.capacity * 2 : 16;
		map->entries = xcalloc(map->capacity, sizeof(*map->entries));
		map_for_each(entry, &old)
			*find(map, entry->key, entry->text) = *entry;
		free(old.entries);
	}

	struct map_entry *entry = find(map, added.key, added.text);

	map->count += !entry->value;
	*entry = added;
}

void map_deinit(struct map *map)
{
	free(map->entries);
	*map = (struct map){};
}

uintptr_t map_get(const struct map *map, uint64_t key)
{
	return map->count ? find(map, key, NULL)->value : 0;
}

void map_set(struct map *map, uint64_t key, uintptr_t value)
{
	insert(map, (struct map_entry){ key, NULL, value });
}

uintptr_t map_remove(struct map *map, uint64_t key)
{
	uintptr_t value = map_get(map, key);
	if (!value)
		return 0;

	size_t mask = map->capacity - 1;
	size_t hole = find(map, key, NULL) - map->entries;

	// Entries that probed past the hole move into it, so that no tombstone is needed.
	for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
		if (((at - home_of(map, map->entries[at].key)) & mask) >= ((at - hole) & mask)) {
			map->entries[hole] = map->entries[at];
			hole = at;
		}
	}
	map->entries[hole].value = 0;
	map->count--;
	return value;
}

uintptr_t map_get_text(const struct map *map, const char *text)
{
	return map->count ? find(map, XXH3_64bits(text, strlen(text)), text)->value : 0;
}

void map_set_text(struct map *map, const char *text, uintptr_t value)
{
	insert(map, (struct map_entry){ XXH3_64bits(text, strlen(text)), text, value });
}
