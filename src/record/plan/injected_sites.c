#include "record/plan/injected_sites.h"

#include "base/text.h"
#include "symbols/lookup.h"
#include "symbols/sites.h"

#define FIND_OBJECT "_dl_find_object"
#define LIST_OBJECTS "dl_iterate_phdr"

static enum quirk injected_quirk(const char *name)
{
	if (text_equal(name, FIND_OBJECT))
		return QUIRK_FIND_OBJECT;
	if (text_equal(name, LIST_OBJECTS))
		return QUIRK_LIST_OBJECTS;
	return text_equal(name, "clone") ? QUIRK_CLONE : QUIRK_NONE;
}

static bool is_wanted_in_unwinder(const char *name)
{
	return injected_quirk(name);
}

static bool is_wanted_elsewhere(const char *name)
{
	return injected_quirk(name) == QUIRK_CLONE;
}

// One that was linked in may have lost its names. It is only there for exception tables.
static bool may_hold_unwinder(const struct elf_file *file)
{
	if (elf_file_find_import(file, FIND_OBJECT))
		return true;
	if (!elf_file_find_import(file, LIST_OBJECTS))
		return false;
	return elf_file_lookup(file, "_Unwind_Backtrace").address ||
	       (file->soname && text_starts_with(file->soname, "libunwind")) ||
	       (elf_file_section(file, ".gcc_except_table").bytes.at &&
		!elf_file_find_import(file, "_Unwind_Resume"));
}

static struct plan_site *site_like(struct plan_sites *sites, struct plan_site like)
{
	array_for_each(site, sites) {
		if (site->address == like.address && site->flags == like.flags)
			return site;
	}
	array_push(sites, like);
	return array_last(sites);
}

void add_injected_sites(struct elf_file *file, const struct detours *detours,
			struct plan_sites *sites)
{
	struct sites found = {};

	if (may_hold_unwinder(file))
		find_library_sites(file, is_wanted_in_unwinder, &found);
	else if (elf_file_find_import(file, "clone"))
		find_library_sites(file, is_wanted_elsewhere, &found);
	array_for_each(each, &found) {
		struct plan_site site = site_for_plan(file, each);

		detours_follow(detours, &site);
		site_like(sites, site)->quirk = injected_quirk(each->import->name);
	}
	array_free(&found);
}

struct own_libc own_libc_of(const struct elf_file *file)
{
	if (!elf_file_is_static(file))
		return (struct own_libc){};
	return (struct own_libc){ elf_file_lookup(file, FIND_OBJECT).address,
				  elf_file_lookup(file, LIST_OBJECTS).address,
				  elf_file_lookup(file, "clone").address,
				  { elf_file_lookup(file, "__monstartup").address,
				    elf_file_lookup(file, "_mcleanup").address } };
}

bool own_libc_is_known(const struct own_libc *libc)
{
	return libc->find_object || libc->list_objects;
}

enum quirk own_libc_quirk(const struct own_libc *libc, uint64_t address)
{
	if (address == libc->find_object)
		return QUIRK_FIND_OBJECT;
	if (address == libc->clone)
		return QUIRK_CLONE;
	return address == libc->list_objects ? QUIRK_LIST_OBJECTS : QUIRK_NONE;
}

bool own_libc_is_profiler(const struct own_libc *libc, uint64_t address)
{
	return address == libc->profiler[0] || address == libc->profiler[1];
}

void own_libc_silence_profiler(const struct own_libc *libc, const struct elf_file *file,
			       struct plan_sites *sites)
{
	for (size_t i = 0; i < ARRAY_SIZE(libc->profiler); i++) {
		struct plan_site site = site_for_plan(
			file, &(struct site){ libc->profiler[i], SITE_HOP, RETURN_BYTES });

		site.moved = RETURN_INSTRUCTION;
		if (site.address)
			array_push(sites, site);
	}
}
