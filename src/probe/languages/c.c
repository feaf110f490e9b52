// The allocations of C and C++: the malloc family and `new`, in whichever files the process takes
// them from.
//
// These functions call one another, and each allocation must count once. So the instructions where
// one goes on to another are probed too, and mark the inner call.
#include "base/file.h"
#include "base/text.h"
#include "probe/language.h"
#include "symbols/lookup.h"
#include "symbols/transfers.h"

// How far to follow an allocation function into the unnamed functions of its file.
enum { HELPER_DEPTH = 2 };

// Arguments count from 1; 0 is none.
static const struct allocator {
	const char *name;
	uint8_t size, factor, old_block;
} allocators[] = {
	{ "malloc", 1 },
	{ "calloc", 1, 2 },
	{ "realloc", 2, 0, 1 },
	{ "reallocarray", 2, 3, 1 },
	{ "aligned_alloc", 2 },
	{ "memalign", 2 },
	{ "posix_memalign", 3 },
	{ "valloc", 1 },
	{ "pvalloc", 1 },
	{ "mallocx", 1 },
	{ "rallocx", 2 },
	{ "_Znwm", 1 },
	{ "_Znam", 1 },
	{ "_ZnwmRKSt9nothrow_t", 1 },
	{ "_ZnamRKSt9nothrow_t", 1 },
	{ "_ZnwmSt11align_val_t", 1 },
	{ "_ZnamSt11align_val_t", 1 },
	{ "_ZnwmSt11align_val_tRKSt9nothrow_t", 1 },
	{ "_ZnamSt11align_val_tRKSt9nothrow_t", 1 },
};

struct definition {
	const struct allocator *allocator;
	struct target_file *file;
	struct symbol symbol;
};

struct search {
	struct probe_plan *plan;
	ARRAY(struct definition) definitions;
	ARRAY(uint64_t) visited; // addresses in the process
};

// Their `new` always ends in the malloc family. Leaving it alone saves two traps of three.
static bool only_forwards(const struct target_file *file)
{
	const char *name = file->elf->soname ?: "";

	return text_starts_with(name, "libstdc++.") || text_starts_with(name, "libc++");
}

// The loader binds a name to the first file that exports it. The program may also have a private
// function of that name.
static void find_definitions(struct search *search)
{
	struct target *target = search->plan->target;
	bool is_bound[ARRAY_SIZE(allocators)] = {};

	array_for_each(file, &target->files) {
		size_t before = search->definitions.count;

		error_free(target_open_file(target, file));
		for (size_t i = 0; file->elf && i < ARRAY_SIZE(allocators); i++) {
			struct symbol symbol =
				(file->is_program ? elf_file_lookup : elf_file_lookup_export)(
					file->elf, allocators[i].name);

			if (!symbol.address || is_bound[i])
				continue;
			is_bound[i] = symbol.exported;
			if (!only_forwards(file))
				array_push(&search->definitions,
					   (struct definition){ &allocators[i], file, symbol });
		}
		if (search->definitions.count == before)
			target_forget_symbols(file);
	}
}

static bool is_probed(const struct search *search, const struct target_file *file,
		      const struct transfer *transfer)
{
	const char *import = elf_file_transfer_import(file->elf, transfer);
	// An allocator may call its own function through the PLT, by another name.
	uint64_t address = import ? elf_file_lookup_export(file->elf, import).address :
				    transfer->target;

	array_for_each(definition, &search->definitions) {
		bool is_named = import && definition->symbol.exported &&
				text_equal(import, definition->allocator->name);

		if (is_named || (definition->file == file && definition->symbol.address == address))
			return true;
	}
	return false;
}

static bool visit(struct search *search, uint64_t address)
{
	array_for_each(known, &search->visited) {
		if (*known == address)
			return false;
	}
	array_push(&search->visited, address);
	return true;
}

// Code that only allocation functions reach, as far as can be told. A PLT looks like a function.
static bool is_helper(const struct target_file *file, const struct symbol *function,
		      const struct transfer *transfer)
{
	if (!function || function->exported || elf_file_transfer_import(file->elf, transfer))
		return false;
	// glibc's, where it has a name.
	return !transfer->is_call || !function->name || strstr(function->name, "_mid_memalign");
}

// As when new[] is nothing but a jump to new.
static bool starts_by_forwarding(const struct search *search, const struct definition *definition)
{
	struct transfers transfers = {};

	elf_file_list_transfers(definition->file->elf, &definition->symbol, &transfers);

	bool forwards = transfers.count && transfers.items->address == definition->symbol.address &&
			is_probed(search, definition->file, transfers.items);

	array_free(&transfers);
	return forwards;
}

static void plan_forwards(struct search *search, struct target_file *file,
			  const struct symbol *function, const char *name, unsigned depth)
{
	_cleanup_free_ char *description = xasprintf("%s, where it goes on to another", name);
	struct transfers transfers = {};

	if (visit(search, file->bias + function->address))
		elf_file_list_transfers(file->elf, function, &transfers);
	array_for_each(transfer, &transfers) {
		const struct symbol *next = elf_file_function_at(file->elf, transfer->target);

		if (is_probed(search, file, transfer))
			plan_add(search->plan, file, transfer->address, description,
				 (struct probe_site){ .role = ROLE_FORWARD,
						      .detail = transfer->is_call *
								CALL_PUSHES_WORDS });
		else if (depth && is_helper(file, next, transfer))
			plan_forwards(search, file, next, name, transfer->is_call ? 0 : depth - 1);
	}
	array_free(&transfers);
}

static struct operand operand_for(uint8_t argument)
{
	return argument ? argument_operand(argument - 1) : (struct operand){};
}

static struct error *plan_objects(struct probe_plan *plan, struct target_file *program)
{
	struct search search = { plan };

	target_sort_as_loaded(plan->target);
	find_definitions(&search);
	array_for_each(definition, &search.definitions) {
		const struct allocator *allocator = definition->allocator;

		if (starts_by_forwarding(&search, definition))
			continue;
		plan_add(plan, definition->file, definition->symbol.address, allocator->name,
			 (struct probe_site){ { operand_for(allocator->size),
						operand_for(allocator->factor),
						operand_for(allocator->old_block) },
					      ROLE_BLOCK });
	}
	array_for_each(definition, &search.definitions) {
		if (starts_by_forwarding(&search, definition))
			continue;
		elf_file_read_functions(definition->file->elf);
		plan_forwards(&search, definition->file, &definition->symbol,
			      definition->allocator->name, HELPER_DEPTH);
	}
	array_free(&search.definitions);
	array_free(&search.visited);
	plan->mechanism = "the malloc family and new";
	if (!plan->points.count)
		return error_hint(
			error_new("no file of %s defines malloc", plan->target->name),
			"a static program needs its symbols: use one that is not stripped");
	return NULL;
}

const struct language c_language = {
	.name = "c",
	.title = "C",
	.plan_objects = plan_objects,
};
