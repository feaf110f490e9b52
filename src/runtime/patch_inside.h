// What the files behind patch.h share.
#pragma once

#include "runtime/patch.h"

static inline bool needs_patch(const struct plan_site *site)
{
	return site->kind != SITE_FUNCTION;
}

static inline bool is_in_module(const struct plan_site *site)
{
	return needs_patch(site) && !(site->flags & SITE_IN_MOVED_CODE);
}

// Other bytes mean a debugger's breakpoint, or a file that has since been replaced.
static inline bool is_as_planned(const struct plan_site *site)
{
	return !is_in_module(site) || !memcmp((void *)site->address, site->original, site->length);
}

static inline struct plan_site *sites_end(const struct patched_module *module)
{
	return module->sites + module->plan.site_count;
}

// After the sites come the bytes that each was given.
static inline uint8_t *patched_bytes(const struct patched_module *module,
				     const struct plan_site *site)
{
	return (uint8_t *)sites_end(module) + (site - module->sites) * SITE_MAX_LENGTH;
}

// For every page that has a site. Gives 0 or a negative errno value.
long protect_sites(const struct patched_module *module, unsigned protection);

void free_sites(struct patched_module *module);
// And its sites.
void free_area(struct patched_module *module);
