#include "runtime/patch.h"

#include <errno.h>
#include <sys/mman.h>

#include "runtime/lookup.h"
#include "runtime/process.h"

enum { SEARCH_STEP = 1 << 20, STUB_HEADER_BYTES = 64 };

struct patcher {
	struct patched_module *module;
	struct hook *next_hook;
	uint8_t *next_stub;
	uint32_t protection;
	struct range writable; // the pages that are open for patching
	long failure;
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

static void close_pages(struct patcher *patcher)
{
	struct range pages = patcher->writable;

	if (pages.high)
		system_call(mprotect, pages.low, pages.high - pages.low, patcher->protection);
	patcher->writable = (struct range){};
}

static bool needs_patch(const struct plan_site *site)
{
	return site->kind != SITE_FUNCTION;
}

// Opens the pages of sites[0], and of the sites that follow it without a gap: a gap could hold
// a segment with other permissions.
static bool open_pages(struct patcher *patcher, const struct plan_site *sites, size_t count)
{
	uintptr_t bias = patcher->module->bias, first = bias + sites->address;
	struct range pages = { first & -(uintptr_t)PAGE_BYTES, first };

	if (range_has(patcher->writable, first) && first + sites->length <= patcher->writable.high)
		return true;
	close_pages(patcher);
	for (size_t i = 0; i < count && bias + sites[i].address < pages.high + PAGE_BYTES; i++) {
		if (needs_patch(&sites[i]))
			pages.high =
				round_up(bias + sites[i].address + sites[i].length, PAGE_BYTES);
	}

	long result = system_call(mprotect, pages.low, pages.high - pages.low,
				  PROT_READ | PROT_WRITE | PROT_EXEC);
	if (result < 0)
		patcher->failure = result;
	else
		patcher->writable = pages;
	return result == 0;
}

static void apply_site(struct patcher *patcher, const struct plan_site *sites, size_t count)
{
	struct plan_site site = *sites;
	struct hook *hook = patcher->next_hook++;
	uint8_t *stub = patcher->next_stub;

	if (quirk_is_paired_hook(site.quirk) && !patcher->module->binds_hooks)
		return;
	site.address += patcher->module->bias;
	site.slot += site.slot ? patcher->module->bias : 0;
	hook_init(hook, &site);
	if (!needs_patch(&site)) {
		lookup_add(site.address, hook);
	} else if (patcher->failure || !open_pages(patcher, sites, count)) {
		if (!site.slot)
			lookup_add(site.address + site.length, hook);
	} else if (!memcmp((void *)site.address, site.original, site.length)) {
		// Other bytes mean a debugger's breakpoint, or a file that has since been replaced.
		if (site.kind != SITE_ERASED)
			patcher->next_stub = cpu_write_stub(stub, &site, hook);
		cpu_patch_site(&site, stub);
	}
}

void patch_module(struct mailbox *mailbox, struct patched_module *module)
{
	mailbox->module = module->id;
	mailbox->detail = 0;
	if (!mailbox_ask(mailbox, REQUEST_PLAN) || !mailbox->plan.site_count)
		return;

	struct plan plan = mailbox->plan;
	size_t hook_bytes = round_up(plan.site_count * sizeof(struct hook), PAGE_BYTES);
	size_t stub_bytes =
		round_up(STUB_HEADER_BYTES + (size_t)plan.site_count * STUB_MAX_BYTES, PAGE_BYTES);
	struct patcher patcher = { module, .protection = plan.protection, .failure = -ENOMEM };

	module->area_size = hook_bytes + stub_bytes;
	module->area = map_area_near(module->range, module->area_size);
	if (module->area) {
		uint8_t *stubs = module->area + hook_bytes;

		// A policy against generated code shows here, before any site depends on a stub.
		patcher.failure = system_call(mprotect, stubs, stub_bytes,
					      PROT_READ | PROT_WRITE | PROT_EXEC);
		patcher.next_hook = (struct hook *)module->area;
		patcher.next_stub = cpu_write_stub_header(stubs);
		for (uint32_t done = 0, count; done < plan.site_count; done += count) {
			count = plan.site_count - done;
			count = count < MAILBOX_SITES ? count : MAILBOX_SITES;
			mailbox->detail = done;
			if (done && !mailbox_ask(mailbox, REQUEST_PLAN))
				break;
			for (uint32_t i = 0; i < count; i++)
				apply_site(&patcher, &mailbox->sites[i], count - i);
		}
		close_pages(&patcher);
		system_call(mprotect, stubs, stub_bytes, PROT_READ | PROT_EXEC);
	}
	if (patcher.failure) {
		mailbox->detail = -patcher.failure;
		mailbox_ask(mailbox, REQUEST_PATCH_FAILED);
	}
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
