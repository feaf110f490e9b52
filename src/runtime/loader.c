#include "runtime/loader.h"

#include "runtime/state.h"

// From version 2 on, struct r_debug is followed by a link to the next namespace.
struct debug_with_link {
	struct r_debug base;
	const struct r_debug *next;
};

uintptr_t loader_dynamic_value(const ElfW(Dyn) * dynamic, ElfW(Sxword) tag)
{
	for (const ElfW(Dyn) *entry = dynamic; entry && entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == tag)
			return entry->d_un.d_ptr;
	}
	return 0;
}

// The loader relocates the dynamic section in place, unless that is read-only, as the vDSO's is.
static const void *dynamic_pointer(const struct link_map *map, ElfW(Sxword) tag)
{
	uintptr_t value = loader_dynamic_value(map->l_ld, tag);

	return (const void *)(value && value < map->l_addr ? value + map->l_addr : value);
}

// A program that mentions _r_debug has a stale copy of it. Its DT_DEBUG names the real one.
static const struct r_debug *first_namespace(void)
{
	if (process.is_static)
		return &_r_debug;
	return (const struct r_debug *)loader_dynamic_value(_r_debug.r_map->l_ld, DT_DEBUG) ?:
		       &_r_debug;
}

static const struct r_debug *next_namespace(const struct r_debug *namespace)
{
	return namespace->r_version >= 2 ? ((const struct debug_with_link *)namespace)->next : NULL;
}

const struct link_map *loader_next(struct loaded_cursor *cursor)
{
	if (cursor->map)
		cursor->map = cursor->map->l_next;
	while (!cursor->map) {
		cursor->namespace = cursor->namespace ? next_namespace(cursor->namespace) :
							first_namespace();
		if (!cursor->namespace)
			return NULL;
		cursor->map = cursor->namespace->r_map;
	}
	return cursor->map;
}

bool loader_is_consistent(void)
{
	for (const struct r_debug *each = first_namespace(); each; each = next_namespace(each)) {
		if (each->r_state != RT_CONSISTENT)
			return false;
	}
	return true;
}

bool loader_is_ready(void)
{
	return process.is_static || (first_namespace() != &_r_debug && first_namespace()->r_map &&
				     loader_is_consistent());
}

uint8_t *loader_breakpoint(void)
{
	return (uint8_t *)first_namespace()->r_brk;
}

static void *find_symbol(const struct link_map *map, const char *name, uint32_t hash)
{
	const uint32_t *table = dynamic_pointer(map, DT_GNU_HASH);
	const ElfW(Sym) *symbols = dynamic_pointer(map, DT_SYMTAB);
	const ElfW(Half) *versions = dynamic_pointer(map, DT_VERSYM);
	const char *names = dynamic_pointer(map, DT_STRTAB);

	if (!table || !symbols || !names || !table[0])
		return NULL;

	// The table: bucket count, first hashed symbol, Bloom words, shift; then those arrays.
	const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)(table + 4) + table[2]);
	const uint32_t *hashes = buckets + table[0] - table[1];

	for (uint32_t i = buckets[hash % table[0]]; i; i = hashes[i] & 1 ? 0 : i + 1) {
		bool superseded = versions && (versions[i] & 0x8000);

		if (strings_are_equal(names + symbols[i].st_name, name) && !superseded &&
		    symbols[i].st_shndx != SHN_UNDEF &&
		    (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC ||
		     ELF64_ST_TYPE(symbols[i].st_info) == STT_OBJECT))
			return (void *)(map->l_addr + symbols[i].st_value);
	}
	return NULL;
}

static uint32_t hash_name(const char *name)
{
	uint32_t hash = 5381;

	for (; *name; name++)
		hash = hash * 33 + (uint8_t)*name;
	return hash;
}

bool loader_program_defines(const char *name)
{
	return find_symbol(first_namespace()->r_map, name, hash_name(name));
}

void *loader_find(const char *name)
{
	uint32_t hash = hash_name(name);
	void *found = NULL;

	for (const struct link_map *map = first_namespace()->r_map; map && !found;
	     map = map->l_next)
		found = map->l_ld == _DYNAMIC ? NULL : find_symbol(map, name, hash);
	return found;
}

void *loader_find_next(const char *name)
{
	const struct link_map *ours = first_namespace()->r_map;
	uint32_t hash = hash_name(name);
	void *found = NULL;

	while (!IS_INJECTED && ours && ours->l_ld != _DYNAMIC)
		ours = ours->l_next;
	for (const struct link_map *map = ours ? ours->l_next : NULL; map && !found;
	     map = map->l_next)
		found = find_symbol(map, name, hash);
	// The vDSO comes before us.
	for (const struct link_map *map = ours ? ours->l_prev : NULL;
	     map && map->l_prev && !found && string_after(name, VDSO_PREFIX); map = map->l_prev)
		found = find_symbol(map, name, hash);
	return found;
}
