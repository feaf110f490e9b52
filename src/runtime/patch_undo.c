// Putting a module's code back, in a pause. The program may have unloaded it since, or a debugger
// may have written over a site.
#include <sys/mman.h>

#include "runtime/patch_inside.h"
#include "runtime/pause.h"

static void dismiss_site(struct plan_site *site)
{
	site->kind = SITE_FUNCTION;
}

// Dismisses the sites that were never patched, or whose module has gone since.
static void find_patched_sites(struct patched_module *module)
{
	static const uint8_t untouched[SITE_MAX_LENGTH];
	uintptr_t readable_page = 0;

	for (struct plan_site *site = module->sites; site < sites_end(module); site++) {
		const uint8_t *patched = patched_bytes(module, site);
		uintptr_t page = (site->address + site->length - 1) & -(uintptr_t)PAGE_BYTES;

		if (!is_in_module(site) || !memcmp(patched, untouched, sizeof(untouched)) ||
		    (page != readable_page && !(is_readable(page) && is_readable(site->address)))) {
			dismiss_site(site);
			continue;
		}
		readable_page = page;
		// The address of a stub may wait in a register of a fiber.
		module->is_pinned |= site->kind == SITE_GOT_LOAD && process.fibers_seen;
		if (memcmp((void *)site->address, patched, site->length) != 0) {
			// Whoever put a breakpoint there will put our jump back.
			module->is_pinned |= !is_as_planned(site);
			dismiss_site(site);
		}
	}
}

// Such a site may be a relay, where the original has no instruction.
static void move_threads_past(const struct plan_site *site)
{
	uintptr_t *place;

	if (!(site->flags & SITE_TIED) || (site->kind != SITE_MOVED && site->kind != SITE_DETOUR))
		return;
	for (size_t i = 0; (place = pause_place(i)); i++) {
		if (*place == site->address)
			*place = cpu_site_target(site);
	}
}

// Returns whether no site is left.
static bool restore_sites(struct patched_module *module, bool keep_unwinders)
{
	struct plan_site *end = sites_end(module);
	bool is_open = !protect_sites(module, PROT_READ | PROT_WRITE | PROT_EXEC), is_clean = true;

	// A tied site is right only together with the others.
	bool keep_tied = false;

	for (const struct plan_site *site = module->sites; keep_unwinders && site < end; site++)
		keep_tied |= needs_patch(site) && quirk_serves_unwinder(site->quirk) &&
			     (site->flags & SITE_TIED);
	for (const struct plan_site *site = module->sites; site < end; site++) {
		if (!needs_patch(site))
			continue;
		if (!is_open || (keep_unwinders && quirk_serves_unwinder(site->quirk)) ||
		    (keep_tied && (site->flags & SITE_TIED))) {
			is_clean = false;
			continue;
		}
		move_threads_past(site);
		memcpy((void *)site->address, site->original, site->length);
		code_changed((void *)site->address, site->length);
		memset(patched_bytes(module, site), 0, SITE_MAX_LENGTH);
	}
	protect_sites(module, module->plan.protection);
	return is_clean;
}

bool patch_undo(struct patched_module *module, bool keep_unwinders)
{
	uintptr_t area = (uintptr_t)module->area;

	if (module->sites) {
		find_patched_sites(module);
		if (!restore_sites(module, keep_unwinders))
			return false;
		free_sites(module);
	}
	if (module->is_pinned ||
	    (area && pause_refers_to((struct range){ area, area + module->area_size })))
		return false;
	free_area(module);
	return true;
}
