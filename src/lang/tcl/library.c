#include "lang/tcl/library.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/loader.h"
#include "runtime/system.h"

static struct {
	uintptr_t bias, start, end;
	uintptr_t sealed_start, sealed_end; // what the loader made read-only
	const ElfW(Dyn) * dynamic;
} library;

static int take_if_holder(struct dl_phdr_info *module, size_t size, void *function)
{
	uintptr_t page = sysconf(_SC_PAGESIZE);

	library = (typeof(library)){ module->dlpi_addr, UINTPTR_MAX };
	for (size_t i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
		uintptr_t start = library.bias + segment->p_vaddr, end = start + segment->p_memsz;

		if (segment->p_type == PT_LOAD) {
			library.start = start < library.start ? start : library.start;
			library.end = end;
		} else if (segment->p_type == PT_DYNAMIC) {
			library.dynamic = (const ElfW(Dyn) *)start;
		} else if (segment->p_type == PT_GNU_RELRO) {
			library.sealed_start = start & -page;
			library.sealed_end = end & -page;
		}
	}
	return library.dynamic && library_holds(function);
}

bool library_find(const void *function)
{
	return dl_iterate_phdr(take_if_holder, (void *)function);
}

bool library_holds(const void *address)
{
	return (uintptr_t)address >= library.start && (uintptr_t)address < library.end;
}

// The loader has relocated those that are addresses.
static uintptr_t dynamic_value(ElfW(Sxword) tag)
{
	return loader_dynamic_value(library.dynamic, tag);
}

static void **find_slot_in(ElfW(Sxword) table, ElfW(Sxword) size, uint32_t type, const char *name)
{
	const ElfW(Rela) *relocations = (const ElfW(Rela) *)dynamic_value(table);
	const ElfW(Sym) *symbols = (const ElfW(Sym) *)dynamic_value(DT_SYMTAB);
	const char *names = (const char *)dynamic_value(DT_STRTAB);
	size_t count =
		relocations && symbols && names ? dynamic_value(size) / sizeof(*relocations) : 0;

	for (size_t i = 0; i < count; i++) {
		if (ELF64_R_TYPE(relocations[i].r_info) == type &&
		    strcmp(names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name, name) == 0)
			return (void **)(library.bias + relocations[i].r_offset);
	}
	return NULL;
}

// The second kind is for -fno-plt.
static void **find_slot(const char *name)
{
	return find_slot_in(DT_JMPREL, DT_PLTRELSZ, RELOCATION_JUMP_SLOT, name) ?:
		       find_slot_in(DT_RELA, DT_RELASZ, RELOCATION_GLOBAL, name);
}

static bool protect(int protection)
{
	return system_call(mprotect, library.sealed_start,
			   library.sealed_end - library.sealed_start, protection) == 0;
}

const char *library_redirect(const struct redirection *table)
{
	for (const struct redirection *row = table; row->name; row++) {
		void *real = loader_find(row->name);

		if (!real || !find_slot(row->name))
			return row->name;
		memcpy(row->real, &real, sizeof(real));
	}
	if (!protect(PROT_READ | PROT_WRITE))
		return table->name;
	for (const struct redirection *row = table; row->name; row++)
		*find_slot(row->name) = row->replacement;
	protect(PROT_READ);
	return NULL;
}
