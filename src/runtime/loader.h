// Reading the dynamic loader's list of modules, without calling it: its functions take locks,
// allocate, and change what dlerror() says.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct loaded_cursor {
	const struct r_debug *namespace;
	const struct link_map *map;
};

// Goes through every namespace, and starts with the program. NULL at the end.
const struct link_map *loader_next(struct loaded_cursor *cursor);

#define for_each_loaded(map)                                                            \
	for (struct loaded_cursor cursor_ = {}, *once_ = &cursor_; once_; once_ = NULL) \
		for (const struct link_map *map; (map = loader_next(&cursor_));)

bool loader_is_consistent(void);
// For an injected runtime, which may come before the loader has done its work.
bool loader_is_ready(void);
uint8_t *loader_breakpoint(void);

// The entry with that tag in a dynamic section, or 0.
uintptr_t loader_dynamic_value(const ElfW(Dyn) * dynamic, ElfW(Sxword) tag);

bool loader_program_defines(const char *name);

// The first definition of a function or a variable in any module but ours, or NULL.
void *loader_find(const char *name);
// The first definition in a module after ours, as with RTLD_NEXT, or NULL. An injected runtime
// has the program's place.
void *loader_find_next(const char *name);
