#include "runtime/patch.h"

#include <errno.h>
#include <sys/mman.h>

#include "runtime/lookup.h"
#include "runtime/patch_inside.h"
#include "runtime/pause.h"
#include "runtime/recorder.h"

enum { SEARCH_STEP = 1 << 20, STUB_HEADER_BYTES = 64 };

struct patcher {
	struct patched_module *module;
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
	uintptr_t below = page_of(module.low) - size;
	uintptr_t above = page_of(module.low + STUB_REACH - size - SEARCH_STEP);
	uint8_t *area = NULL;

	for (; !area && below < module.low && below >= SEARCH_STEP && reaches(below, size, module);
	     below -= SEARCH_STEP)
		area = try_area(below, size, module);
	for (; !area && above > module.high; above -= SEARCH_STEP) {
		// The first stack must keep its room to grow.
		if (above + size + SEARCH_STEP < process.first_stack.low ||
		    above > process.first_stack.high)
			area = try_area(above, size, module);
	}
	return area;
}

static long protect_pages(struct range pages, unsigned protection)
{
	return pages.high ? system_call(mprotect, pages.low, pages.high - pages.low, protection) :
			    0;
}

// Takes each run of pages with sites by itself: a gap could hold a segment with other permissions.
long protect_sites(const struct patched_module *module, unsigned protection)
{
	struct range pages = {};
	long failure = 0;

	for (const struct plan_site *site = module->sites; site < sites_end(module); site++) {
		if (!is_in_module(site))
			continue;
		if (!pages.high || site->address >= pages.high + cpu_page_bytes()) {
			failure = protect_pages(pages, protection) ?: failure;
			pages.low = page_of(site->address);
		}
		pages.high = round_up(site->address + site->length, cpu_page_bytes());
	}
	return protect_pages(pages, protection) ?: failure;
}

// A site that spans several instructions has no copy for a thread to go on in.
static bool is_occupied(const struct plan_site *site)
{
	enum { LONGEST_CALL = 6 };

	return site->kind == SITE_FENTRY && site->length > LONGEST_CALL &&
	       pause_refers_to((struct range){ site->address + 1, site->address + site->length });
}

// With the room for patched_bytes().
static size_t site_bytes(const struct plan *plan)
{
	return plan->site_count * (sizeof(struct plan_site) + SITE_MAX_LENGTH);
}

void patch_note_first_byte(struct patched_module *module, const struct plan_site *site,
			   uint8_t byte)
{
	*patched_bytes(module, site) = byte;
}

static void apply_site(struct patcher *patcher, struct plan_site *site)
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
	} else if (!is_as_planned(site) || is_occupied(site) ||
		   ((site->flags & SITE_TIED) && patcher->tied_sites_differ)) {
		patcher->left_alone += site->kind == SITE_MOVED;
	} else {
		if (site->kind < SITE_ERASED || site->kind == SITE_MOVED) {
			uint8_t *gate = cpu_stub_gate(stub, site);

			patcher->next_stub = cpu_write_stub(stub, site, hook);
			site->gate = gate ? gate - patcher->module->area : 0;
		}
		cpu_patch_site(site, stub);
		code_changed((void *)site->address, site->length);
		if (IS_INJECTED)
			memcpy(patched_bytes(patcher->module, site), (void *)site->address,
			       site->length);
	}
}

static void apply_sites(struct patcher *patcher)
{
	const struct patched_module *module = patcher->module;
	bool opened = !patcher->failure;

	if (opened)
		patcher->failure = protect_sites(module, PROT_READ | PROT_WRITE | PROT_EXEC);
	for (const struct plan_site *site = module->sites; site < sites_end(module); site++) {
		if ((site->flags & SITE_TIED) && !patcher->failure && !is_as_planned(site))
			patcher->tied_sites_differ = true;
	}
	for (struct plan_site *site = module->sites; site < sites_end(module); site++)
		apply_site(patcher, site);
	if (opened)
		protect_sites(module, module->plan.protection);
}

// The mailbox holds the first of them.
static bool fetch_sites(struct patcher *patcher, struct mailbox *mailbox)
{
	uintptr_t bias = patcher->module->bias;

	for (uint32_t i = 0; i < patcher->module->plan.site_count; i++) {
		struct plan_site *site = &patcher->module->sites[i];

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
	const struct plan *plan = &patcher->module->plan;
	uint8_t *code = patcher->moved_code;
	const uint32_t *fixups = (const uint32_t *)(code + plan->moved_bytes);

	for (size_t done = 0, size = moved_code_bytes(plan); done < size; done += MAILBOX_BYTES) {
		mailbox->detail = done;
		if (!mailbox_ask(mailbox, REQUEST_MOVED_CODE))
			return false;
		memcpy(code + done, mailbox->bytes,
		       size - done < MAILBOX_BYTES ? size - done : MAILBOX_BYTES);
	}
	for (uint32_t i = 0; i < plan->fixup_count; i++)
		cpu_fix_up(code + fixups[i], (intptr_t)(patcher->module->bias - (uintptr_t)code));
	return true;
}

// A thread that stands among instructions that were moved goes on in their copy, which is right
// whether or not they are then patched.
static bool move_paused_threads(struct patcher *patcher, struct mailbox *mailbox)
{
	uintptr_t *place;

	if (!patcher->module->plan.moved_bytes || patcher->failure)
		return true;
	for (size_t i = 0; (place = pause_place(i)); i++) {
		if (!range_has(patcher->module->range, *place))
			continue;
		mailbox->address = *place - patcher->module->bias;
		if (!mailbox_ask(mailbox, REQUEST_MOVED_PLACE))
			return false;
		if (mailbox->detail)
			*place = (uintptr_t)patcher->moved_code + mailbox->detail - 1;
	}
	return true;
}

// The area holds the hooks, then the moved code, then the stubs. Nothing is patched until the
// whole plan is here, since the recorder may die at any moment.
static void carry_out(struct patcher *patcher, struct mailbox *mailbox)
{
	struct patched_module *module = patcher->module;
	const struct plan *plan = &module->plan;
	size_t hook_bytes = round_up(plan->site_count * sizeof(struct hook), cpu_page_bytes());
	size_t moved_bytes = round_up(moved_code_bytes(plan), STUB_HEADER_BYTES);
	size_t code_bytes = round_up(moved_bytes + STUB_HEADER_BYTES +
					     (size_t)plan->site_count * STUB_MAX_BYTES,
				     cpu_page_bytes());
	struct range reached = { module->range.low, STUBS_MUST_REACH_DATA ?
							    module->range.high :
							    module->bias + plan->code_end };

	module->area_size = hook_bytes + code_bytes;
	module->area = map_area_near(reached, module->area_size);
	if (!module->area)
		return;
	patcher->next_hook = (struct hook *)module->area;
	patcher->moved_code = module->area + hook_bytes;
	// A policy against generated code shows here, before any site depends on a stub.
	patcher->failure = system_call(mprotect, patcher->moved_code, code_bytes,
				       PROT_READ | PROT_WRITE | PROT_EXEC);

	struct stub_setting setting = { (uintptr_t)patcher->moved_code,
					module->range.low,
					module->range.high,
					module->bias + plan->generated_start,
					module->bias + plan->generated_end,
					plan->has_scalable_vectors };

	patcher->next_stub = cpu_write_stub_header(patcher->moved_code + moved_bytes, &setting);
	if (fetch_sites(patcher, mailbox) && fetch_moved_code(patcher, mailbox) &&
	    move_paused_threads(patcher, mailbox))
		apply_sites(patcher);
	code_changed(patcher->moved_code, patcher->next_stub - patcher->moved_code);
	system_call(mprotect, patcher->moved_code, code_bytes, PROT_READ | PROT_EXEC);
}

void free_sites(struct patched_module *module)
{
	if (module->sites)
		system_call(munmap, module->sites, site_bytes(&module->plan));
	module->sites = NULL;
}

void patch_module(struct mailbox *mailbox, struct patched_module *module)
{
	mailbox->module = module->id;
	mailbox->detail = 0;
	if (!mailbox_ask(mailbox, REQUEST_PLAN) || !mailbox->plan.site_count)
		return;

	struct patcher patcher = { module, .failure = -ENOMEM };

	module->plan = mailbox->plan;
	module->sites = map_memory(site_bytes(&module->plan));
	if (module->sites)
		carry_out(&patcher, mailbox);
	if (!IS_INJECTED && !process.settings.has_budget)
		free_sites(module);
	if (mailbox == process.unanswered)
		return;
	mailbox->detail = patcher.failure ? -patcher.failure : patcher.left_alone;
	if (mailbox->detail)
		mailbox_ask(mailbox, patcher.failure ? REQUEST_PATCH_FAILED : REQUEST_CODE_CHANGED);
}

static bool protect_function(const uint8_t *code, unsigned protection)
{
	uintptr_t page = page_of((uintptr_t)code);

	code_changed(code, FAR_JUMP_BYTES);
	return system_call(mprotect, page, (uintptr_t)code + FAR_JUMP_BYTES - page,
			   PROT_READ | PROT_EXEC | protection) == 0;
}

bool patch_function(uint8_t *code, void (*replacement)(void))
{
	if (!protect_function(code, PROT_WRITE))
		return false;
	cpu_write_far_jump(code, replacement);
	protect_function(code, 0);
	return true;
}

void patch_restore_function(uint8_t *code, const uint8_t *original)
{
	if (!protect_function(code, PROT_WRITE))
		return;
	memcpy(code, original, FAR_JUMP_BYTES);
	protect_function(code, 0);
}

void free_area(struct patched_module *module)
{
	free_sites(module);
	if (module->area)
		system_call(munmap, module->area, module->area_size);
}

void patch_forget(struct patched_module *module)
{
	lookup_forget(module->range);
	free_area(module);
}
