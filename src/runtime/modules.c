// The loader calls an empty function, r_debug.r_brk, for debuggers to stop in, whenever its list
// of modules changes. We put a jump there. Unlike a wrapper around dlopen(), that sees the loads
// of libc itself, comes before constructors, and leaves dlopen() its real caller.
#include "runtime/modules.h"

#include "runtime/loader.h"
#include "runtime/lookup.h"
#include "runtime/patch.h"
#include "runtime/pause.h"
#include "runtime/peek.h"
#include "runtime/process.h"
#include "runtime/recorder.h"
#include "runtime/unhook.h"
#include "runtime/watches.h"

// Called from cpu_loader_hook().
void modules_changed(void);

struct module {
	struct module *_Atomic link;
	const struct link_map *map;
	const void *dynamic; // with `map`, tells it from a later module in its place
	struct patched_module patched;
	bool present;
	bool planned;
};

static struct module *_Atomic modules;
static struct module *free_modules;
static struct module *retired_modules; // of earlier recordings, with areas still in use
static bool loader_hooked;
static bool is_changing; // the list may hold a module that the loader has unmapped
static uint8_t loader_bytes[FAR_JUMP_BYTES];

static struct module *find_module(const struct link_map *map)
{
	struct module *module = modules;

	while (module && (module->map != map || module->dynamic != map->l_ld))
		module = module->link;
	return module;
}

static void add_module(struct mailbox *mailbox, const struct link_map *map, enum module_role role)
{
	struct module *module = free_modules ?: process_allocate(sizeof(*module));
	size_t length = string_length(map->l_name);

	if (!module)
		return;
	free_modules = module->link;
	*module = (struct module){ modules, map, map->l_ld, { .bias = map->l_addr }, true, false };
	modules = module;
	// A program with hooks of its own expects its libraries to call them.
	module->patched.binds_hooks = (role == MODULE_OPENED || IS_INJECTED) &&
				      !loader_program_defines("__cyg_profile_func_enter");
	if (!mailbox || mailbox == process.unanswered || map->l_ld == _DYNAMIC ||
	    length >= sizeof(mailbox->path))
		return;

	memcpy(mailbox->path, map->l_name, length + 1);
	if (role == MODULE_PROGRAM)
		process_name_program(mailbox->path, sizeof(mailbox->path));
	mailbox->address = (uintptr_t)map->l_ld;
	mailbox->bias = map->l_addr;
	mailbox->detail = role;
	if (mailbox_ask(mailbox, REQUEST_MODULE) && mailbox->module) {
		module->patched.id = mailbox->module;
		module->patched.range = (struct range){ map->l_addr + mailbox->plan.start,
							map->l_addr + mailbox->plan.end };
		module->patched.generated =
			(struct range){ map->l_addr + mailbox->plan.generated_start,
					map->l_addr + mailbox->plan.generated_end };
		module->planned = !mailbox->plan.site_count;
		if (process.settings.captures && role != MODULE_OPENED) {
			peek_trust_module(module->patched.range.low, map->l_addr);
			watches_add_module(module->patched.id, map->l_addr);
		}
	}
}

static void drop_unloaded_modules(void)
{
	for (struct module *module = modules; module; module = module->link)
		module->present = false;
	for_each_loaded(map)
	{
		struct module *module = find_module(map);

		if (module)
			module->present = true;
	}
	for (struct module *_Atomic *link = &modules, *module; (module = *link);) {
		if (module->present) {
			link = &module->link;
			continue;
		}
		patch_forget(&module->patched);
		*link = module->link;
		module->link = free_modules;
		free_modules = module;
	}
}

// All new modules are named before any is planned, since a plan depends on what else is loaded.
static void survey_modules(enum module_role role, bool patch)
{
	struct mailbox *mailbox = mailbox_open();

	// With no mailbox too: by the next time, threads may be running in a new module.
	drop_unloaded_modules();
	for_each_loaded(map)
	{
		if (!find_module(map))
			add_module(mailbox, map, modules ? role : MODULE_PROGRAM);
	}
	for (struct module *module = modules; module; module = module->link) {
		if (patch && module->patched.id && !module->planned &&
		    mailbox != process.unanswered)
			patch_module(mailbox, &module->patched);
		module->planned = true;
	}
	mailbox_close(mailbox);
}

void modules_changed(void)
{
	uint64_t mask;

	// The loader comes here before it unmaps a module, and waits while a hook is taken out.
	if ((loader_is_consistent() || process.settings.has_budget) && process_lock(&mask)) {
		is_changing = !loader_is_consistent();
		if (!is_changing)
			survey_modules(MODULE_OPENED, true);
		process_unlock(mask);
	}
}

void modules_follow_budget(void)
{
	uint32_t count = process.pool->unhooked_count;

	if (is_changing)
		return;
	for (struct module *module = modules; module; module = module->link) {
		if (module->patched.unhooked_count != count)
			unhook_sites(&module->patched, loader_hooked);
		module->patched.unhooked_count = count;
	}
}

static bool hook_loader(void)
{
	uint8_t *code = loader_breakpoint();

	if (!code || !cpu_is_empty_function(code))
		return false;
	memcpy(loader_bytes, code, sizeof(loader_bytes));
	return patch_function(code, cpu_loader_hook);
}

void modules_name_program(void)
{
	struct mailbox *mailbox = mailbox_open();

	modules_restore(false);
	add_module(mailbox, loader_next(&(struct loaded_cursor){}), MODULE_PROGRAM);
	mailbox_close(mailbox);
}

void modules_restore(bool keep_unwinders)
{
	if (loader_hooked)
		patch_restore_function(loader_breakpoint(), loader_bytes);
	loader_hooked = is_changing = false;
	for (struct module *module; (module = modules);) {
		lookup_forget(module->patched.range);
		modules = module->link;
		module->link = retired_modules;
		retired_modules = module;
	}

	struct module *module = retired_modules, *next;

	for (retired_modules = NULL; module; module = next) {
		bool is_free = patch_undo(&module->patched, keep_unwinders);

		next = module->link;
		module->link = is_free ? free_modules : retired_modules;
		*(is_free ? &free_modules : &retired_modules) = module;
	}
}

bool modules_are_being_changed(void)
{
	uintptr_t code = (uintptr_t)loader_breakpoint();

	return !loader_is_consistent() ||
	       (code && pause_stands_in((struct range){ code + 1, code + FAR_JUMP_BYTES }));
}

bool modules_have_stragglers(void)
{
	for (const struct module *module = retired_modules; module; module = module->link) {
		uintptr_t area = (uintptr_t)module->patched.area;

		if (pause_stands_in((struct range){ area, area + module->patched.area_size }))
			return true;
	}
	return false;
}

void modules_start(void)
{
	uint64_t mask;

	if (!process_lock(&mask))
		return;
	survey_modules(MODULE_LINKED, true);
	loader_hooked = hook_loader();
	process_unlock(mask);
}

void modules_closed(void)
{
	uint64_t mask;

	if (!loader_hooked && process_lock(&mask)) {
		drop_unloaded_modules();
		process_unlock(mask);
	}
}

static struct module *module_at(uintptr_t address)
{
	struct module *module = modules;

	while (module && !range_has(module->patched.range, address))
		module = module->link;
	return module;
}

// A module's memory is only ever reused for another, so a walk without the lock is safe.
bool modules_hold_compiled_code(uintptr_t address)
{
	const struct module *module = module_at(address);

	return module && !range_has(module->patched.generated, address);
}

bool modules_identify(uintptr_t address, struct plan_site *site)
{
	// By now other threads may be running in a new module, so it is not patched.
	if (!loader_hooked && !module_at(address))
		survey_modules(MODULE_OPENED, false);

	struct module *module = module_at(address);
	struct mailbox *mailbox = mailbox_open();

	if (!mailbox)
		return false;
	mailbox->module = module ? module->patched.id : 0;
	mailbox->address = address - (module ? module->patched.bias : 0);

	bool answered = mailbox_ask(mailbox, REQUEST_FUNCTION);

	*site = mailbox->sites[0];
	mailbox_close(mailbox);
	return answered;
}
