#include "runtime/patch.h"

#include <errno.h>
#include <sys/mman.h>

#include "runtime/lookup.h"
#include "runtime/process.h"

enum { SEARCH_STEP = 1 << 20, STUB_HEADER_BYTES = 64 };

struct patcher {
	struct patched_module *module;
	struct plan plan;
	struct plan_site *sites; // at run-time addresses
	uint8_t *moved_code;
	struct hook *next_hook;
	uint8_t *next_stub;
	long failure;
	bool tied_sites_differ;
	uint32_t left_alone; // functions without a hook whose code has changed
};

static bool reaches(uintptr_t area, size_t size, struct range module)
{
	uintptr_t low = area < module.low ? area : module.low;
	uintptr_t high = area + size > module.high ? area + size : module.high;

	return high - low < STUB_REACH;
}

// Without MAP_FIXED the kernel takes the address as a wish, so nothing is ever replaced.
static uint8_t *try_area(uintptr_t wish, size_t size, struct range module)
{
	long area = system_call(mmap, wish, size, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (call_failed(area))
		return NULL;
	if (reaches(area, size, module))
		return (uint8_t *)area;
	system_call(munmap, area, size);
	return NULL;
}

// Below the module if there is room, since a program's heap grows up from its end.
static uint8_t *map_area_near(struct range module, size_t size)
{
	uintptr_t below = (module.low & -(uintptr_t)PAGE_BYTES) - size;
	uintptr_t above = (module.low + STUB_REACH - size - SEARCH_STEP) & -(uintptr_t)PAGE_BYTES;
	uint8_t *area = NULL;

	for (; !area && below < module.low && below >= SEARCH_STEP && reaches(below, size, module);
	     below -= SEARCH_STEP)
		area = try_area(below, size, module);
	for (; !area && above > module.high; above -= SEARCH_STEP)
		area = try_area(above, size, module);
	return area;
}

static bool needs_patch(const struct plan_site *site)
{
	return site->kind != SITE_FUNCTION;
}

static bool is_in_module(const struct plan_site *site)
{
	return needs_patch(site) && !(site->flags & SITE_IN_MOVED_CODE);
}

// Takes each run of pages with sites by itself: a gap could hold a segment with other permissions.
static long protect_sites(const struct patcher *patcher, unsigned protection)
{
	struct range pages = {};
	long failure = 0;

	for (uint32_t i = 0; i <= patcher->plan.site_count; i++) {
		const struct plan_site *site = &patcher->sites[i];
		bool is_last = i == patcher->plan.site_count;

		if (!is_last && !is_in_module(site))
			continue;
		if (pages.high && (is_last || site->address >= pages.high + PAGE_BYTES)) {
			failure =
				system_call(mprotect, pages.low, pages.high - pages.low, protection) ?:
					failure;
			pages.high = 0;
		}
		if (is_last)
			break;
		if (!pages.high)
			pages.low = site->address & -(uintptr_t)PAGE_BYTES;
		pages.high = round_up(site->address + site->length, PAGE_BYTES);
	}
	return failure;
}

// Other bytes mean a debugger's breakpoint, or a file that has since been replaced.
static bool is_as_planned(const struct plan_site *site)
{
	return !is_in_module(site) || !memcmp((void *)site->address, site->original, site->length);
}

static void apply_site(struct patcher *patcher, const struct plan_site *site)
{
	struct hook *hook = patcher->next_hook++;
	uint8_t *stub = patcher->next_stub;

	if (quirk_is_paired_hook(site->quirk) && !patcher->module->binds_hooks)
		return;
	hook_init(hook, site);
	if (!needs_patch(site)) {
		lookup_add(site->address, hook);
	} else if (patcher->failure) {
		if (!site->slot && site->kind < SITE_MOVED)
			lookup_add(site->address + site->length, hook);
	} else if (!is_as_planned(site) ||
		   ((site->flags & SITE_TIED) && patcher->tied_sites_differ)) {
		patcher->left_alone += site->kind == SITE_MOVED;
	} else {
		if (site->kind < SITE_ERASED || site->kind == SITE_MOVED)
			patcher->next_stub = cpu_write_stub(stub, site, hook);
		cpu_patch_site(site, stub);
	}
}

static void apply_sites(struct patcher *patcher)
{
	const struct plan_site *end = patcher->sites + patcher->plan.site_count;
	bool opened = !patcher->failure;

	if (opened)
		patcher->failure = protect_sites(patcher, PROT_READ | PROT_WRITE | PROT_EXEC);
	for (const struct plan_site *site = patcher->sites; site < end; site++) {
		if ((site->flags & SITE_TIED) && !patcher->failure && !is_as_planned(site))
			patcher->tied_sites_differ = true;
	}
	for (const struct plan_site *site = patcher->sites; site < end; site++)
		apply_site(patcher, site);
	if (opened)
		protect_sites(patcher, patcher->plan.protection);
}

// The mailbox holds the first of them.
static bool fetch_sites(struct patcher *patcher, struct mailbox *mailbox)
{
	uintptr_t bias = patcher->module->bias;

	for (uint32_t i = 0; i < patcher->plan.site_count; i++) {
		struct plan_site *site = &patcher->sites[i];

		mailbox->detail = i;
		if (i && i % MAILBOX_SITES == 0 && !mailbox_ask(mailbox, REQUEST_PLAN))
			return false;
		*site = mailbox->sites[i % MAILBOX_SITES];
		site->address += site->flags & SITE_IN_MOVED_CODE ? (uintptr_t)patcher->moved_code :
								    bias;
		site->slot += site->slot ? bias : 0;
	}
	return true;
}

static size_t moved_code_bytes(const struct plan *plan)
{
	return plan->moved_bytes + plan->fixup_count * sizeof(uint32_t);
}

static bool fetch_moved_code(struct patcher *patcher, struct mailbox *mailbox)
{
	uint8_t *code = patcher->moved_code;
	const uint32_t *fixups = (const uint32_t *)(code + patcher->plan.moved_bytes);

	for (size_t done = 0, size = moved_code_bytes(&patcher->plan); done < size;
	     done += MAILBOX_BYTES) {
		mailbox->detail = done;
		if (!mailbox_ask(mailbox, REQUEST_MOVED_CODE))
			return false;
		memcpy(code + done, mailbox->bytes,
		       size - done < MAILBOX_BYTES ? size - done : MAILBOX_BYTES);
	}
	for (uint32_t i = 0; i < patcher->plan.fixup_count; i++)
		cpu_fix_up(code + fixups[i], (intptr_t)(patcher->module->bias - (uintptr_t)code));
	return true;
}

// The area holds the hooks, then the moved code, then the stubs. Nothing is patched until the
// whole plan is here, since the recorder may die at any moment.
static void carry_out(struct patcher *patcher, struct mailbox *mailbox)
{
	struct patched_module *module = patcher->module;
	const struct plan *plan = &patcher->plan;
	size_t hook_bytes = round_up(plan->site_count * sizeof(struct hook), PAGE_BYTES);
	size_t moved_bytes = round_up(moved_code_bytes(plan), STUB_HEADER_BYTES);
	size_t code_bytes = round_up(moved_bytes + STUB_HEADER_BYTES +
					     (size_t)plan->site_count * STUB_MAX_BYTES,
				     PAGE_BYTES);

	module->area_size = hook_bytes + code_bytes;
	module->area = map_area_near(module->range, module->area_size);
	if (!module->area)
		return;
	patcher->next_hook = (struct hook *)module->area;
	patcher->moved_code = module->area + hook_bytes;
	// A policy against generated code shows here, before any site depends on a stub.
	patcher->failure = system_call(mprotect, patcher->moved_code, code_bytes,
				       PROT_READ | PROT_WRITE | PROT_EXEC);

	struct stub_setting setting = { (uintptr_t)patcher->moved_code, module->range.low,
					module->range.high, module->bias + plan->generated_start,
					module->bias + plan->generated_end };

	patcher->next_stub = cpu_write_stub_header(patcher->moved_code + moved_bytes, &setting);
	if (fetch_sites(patcher, mailbox) && fetch_moved_code(patcher, mailbox))
		apply_sites(patcher);
	system_call(mprotect, patcher->moved_code, code_bytes, PROT_READ | PROT_EXEC);
}

void patch_module(struct mailbox *mailbox, struct patched_module *module)
{
	mailbox->module = module->id;
	mailbox->detail = 0;
	if (!mailbox_ask(mailbox, REQUEST_PLAN) || !mailbox->plan.site_count)
		return;

	struct patcher patcher = { module, mailbox->plan, .failure = -ENOMEM };
	size_t site_bytes = patcher.plan.site_count * sizeof(struct plan_site);

	patcher.sites = map_memory(site_bytes);
	if (patcher.sites) {
		carry_out(&patcher, mailbox);
		system_call(munmap, patcher.sites, site_bytes);
	}
	mailbox->detail = patcher.failure ? -patcher.failure : patcher.left_alone;
	if (mailbox->detail)
		mailbox_ask(mailbox, patcher.failure ? REQUEST_PATCH_FAILED : REQUEST_CODE_CHANGED);
}

bool patch_function(uint8_t *code, void (*replacement)(void))
{
	uintptr_t page = (uintptr_t)code & -(uintptr_t)PAGE_BYTES;

	if (system_call(mprotect, page, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC) < 0)
		return false;
	cpu_write_far_jump(code, replacement);
	system_call(mprotect, page, PAGE_BYTES, PROT_READ | PROT_EXEC);
	return true;
}

void patch_forget(struct patched_module *module)
{
	lookup_forget(module->range);
	if (module->area)
		system_call(munmap, module->area, module->area_size);
}
