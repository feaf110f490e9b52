#include "symbols/hosts.h"

#include "base/text.h"

enum { VIRTUAL_MACHINE = HOST_OWN_CODE | HOST_CALLERS };

// Each is known by a section, or by a symbol's name or the start of it.
static const struct {
	const char *section, *symbol;
	bool is_prefix;
	struct host host;
} signs[] = {
	{ ".go.buildinfo", NULL, false, { "Go", HOST_OWN_CODE } },
	{ ".note.go.buildid", NULL, false, { "Go", HOST_OWN_CODE } },
	{ NULL, "_ZN2v87Isolate", true, { "V8", VIRTUAL_MACHINE, "Builtins_" } },
	{ NULL, "JVM_StartThread", false, { "HotSpot", VIRTUAL_MACHINE } },
	{ NULL, "_ZN2JS18InitSelfHostedCode", true, { "SpiderMonkey", VIRTUAL_MACHINE } },
	{ NULL, "coreclr_initialize", false, { ".NET", VIRTUAL_MACHINE } },
	{ NULL, "caml_start_program", false, { "OCaml", HOST_ALL_CODE } },
	{ NULL, "stg_returnToStackTop", false, { "GHC", HOST_ALL_CODE } },
	{ NULL, "rb_gc_mark_locations", false, { "Ruby", HOST_FRAME_REGISTER } },
	{ NULL, "GC_malloc", false, { "the Boehm collector", HOST_FRAME_REGISTER } },
};

static bool table_has(const struct elf_file *file, const char *table, const char *name,
		      bool is_prefix)
{
	struct bytes names = elf_file_section(file, table).bytes;
	const uint8_t *found = names.at;

	while (found &&
	       (found = memmem(found, names.end - found, name, strlen(name) + !is_prefix))) {
		if (found > names.at && !found[-1])
			return true;
		found++;
	}
	return false;
}

const struct host *host_of(const struct elf_file *file)
{
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		const char *symbol = signs[i].symbol;

		if (symbol ? table_has(file, ".dynstr", symbol, signs[i].is_prefix) ||
				     table_has(file, ".strtab", symbol, signs[i].is_prefix) :
			     !!elf_file_section(file, signs[i].section).bytes.at)
			return &signs[i].host;
	}
	return NULL;
}

bool host_owns(const struct host *host, const struct symbol *function, bool has_unwind_info)
{
	return (host->needs & HOST_ALL_CODE) ||
	       ((host->needs & HOST_OWN_CODE) && !has_unwind_info) ||
	       (host->own_prefix && function->name &&
		text_starts_with(function->name, host->own_prefix));
}

// The longest stretch without unwind information, and whatever has the runtime's names.
void host_find_own_code(const struct host *host, const struct elf_file *file, uint64_t *start,
			uint64_t *end)
{
	*start = *end = file->start;
	for (size_t i = 0; i < file->unwind_entries.count; i++) {
		const struct unwind_entry *entry = &file->unwind_entries.items[i];
		const struct symbol *function = elf_file_function_at(file, entry->address);
		uint64_t low = function ? function->address + function->size : entry->address;
		uint64_t high = i + 1 < file->unwind_entries.count ? entry[1].address : UINT64_MAX;

		array_for_each(code, &file->code) {
			if (entry->address - code->address < code->size)
				high = MIN(high, code->address + code->size);
		}
		if (high != UINT64_MAX && subtract_or_zero(high, low) > *end - *start) {
			*start = low;
			*end = high;
		}
	}
	array_for_each(function, &file->functions) {
		if (host_owns(host, function, true)) {
			*start = *start == *end ? function->address :
						  MIN(*start, function->address);
			*end = MAX(*end, function->address + function->size);
		}
	}
}
