// A module's sites are of three kinds: the compiler's hooks, the functions of -P, and library calls.
#include "base/log.h"
#include "base/text.h"
#include "record/plan/libcalls.h"
#include "record/plan/module_patch.h"
#include "record/plan/planner_state.h"
#include "symbols/decode.h"
#include "symbols/features.h"
#include "symbols/return_address.h"
#include "symbols/sites.h"

static bool is_never_wanted(const struct planner *planner, uint32_t id)
{
	struct plan_site site = {};

	planner_assign(planner, &site, id);
	return !site.function;
}

static bool is_always_excluded(struct action action)
{
	return (action.flags & (ACTION_NOTRACE | ACTION_CONDITION)) == ACTION_NOTRACE;
}

// Such a function hides nothing but itself, so -N needs no hook in it.
static bool is_leaf(const struct elf_file *file, const struct site *site)
{
	const struct symbol *function = &site->function;
	_cleanup_decoded_ struct decoded *decoded =
		decode_function(elf_file_code_at(file, function->address, function->size),
				function->address, function->size);

	return decoded_is_leaf(decoded, site->address);
}

static void plan_hooks(struct planner *planner, uint32_t id, const struct module_patch *patch)
{
	struct elf_file *file = patch->file;
	struct planned_module *module = &planner->modules.items[id];
	struct sites found = {};

	// There every function hands its return address to a hook, for which ours will do.
	bool all_read_return = has_paired_hooks(file) ||
			       elf_file_mentions(file, "__tsan_func_entry");

	find_hook_sites(file, &found);
	array_for_each(each, &found) {
		struct plan_site site = site_for_plan(file, each);

		if (each->kind == SITE_ERASED) {
			array_push(&module->sites, site);
			continue;
		}

		bool paired = each->kind == SITE_FUNCTION;
		uint32_t function = planner_intern(planner, id, &each->function,
						   paired ? FUNCTION_PAIRED : FUNCTION_NATIVE);

		if (!module_patch_removes(patch, &each->function))
			planner_assign(planner, &site, function);
		if (site.function && !all_read_return &&
		    reads_return_address(file, &each->function))
			site.quirk = QUIRK_READS_RETURN;
		else if (!paired && (!site.function ||
				     (is_always_excluded(site.action) && is_leaf(file, each))))
			site.kind = SITE_ERASED;
		array_push(&module->sites, site);
		if (each->function.exported && site.function)
			map_set_text(&planner->exporters,
				     planner->catalog->functions.items[function].name, id);
		log_debug(LOG_PATCH, 2, "%s: %s", planner->catalog->functions.items[function].name,
			  site.kind == SITE_ERASED ? "hook removed" : "hooked");
	}
	array_free(&found);
}

static void plan_patches(struct planner *planner, uint32_t id, struct module_patch *patch)
{
	struct planned_module *module = &planner->modules.items[id];
	const struct symbol *functions = patch->file->functions.items;

	module_patch_choose(patch, &module->functions);
	// What the filters hide for good is not patched at all.
	for (size_t i = 0; i < patch->file->functions.count; i++) {
		if (patch->wishes[i] == WISH_HOOKED && !patch->findings[i].refusal &&
		    !own_libc_quirk(&patch->own_libc, functions[i].address) &&
		    is_never_wanted(planner,
				    planner_intern(planner, id, &functions[i], FUNCTION_NATIVE)))
			patch->wishes[i] = WISH_SPARE;
	}
	module_patch_finish(patch);
	array_for_each(site, &patch->detours.sites) {
		if (site->kind == SITE_MOVED) {
			const struct symbol *function = &functions[site->function];

			planner_assign(planner, site,
				       map_get(&module->functions, function->address));
			if (function->exported)
				map_set_text(&planner->exporters,
					     planner->catalog->functions.items[site->function].name,
					     id);
		}
		array_push(&module->sites, *site);
	}
	array_for_each(place, &patch->detours.places)
		array_push(&module->moves.places, *place);
}

static bool has_quirk(const char *name)
{
	return libcall_describe(name).quirk;
}

static bool is_traced_or_has_quirk(const char *name)
{
	struct libcall libcall = libcall_describe(name);

	return !libcall.untraced || libcall.quirk;
}

// Calls with a quirk are hooked even when they are not recorded, to keep the stack right.
static void plan_library_calls(struct planner *planner, uint32_t id,
			       const struct module_patch *patch, bool recorded)
{
	struct elf_file *file = patch->file;
	bool is_program = patch->is_program;
	struct sites found = {};

	find_library_sites(file, recorded ? is_traced_or_has_quirk : has_quirk, &found);
	array_for_each(each, &found) {
		struct libcall libcall = libcall_describe(each->import->name);
		struct plan_site site = site_for_plan(file, each);

		// The loader binds the program to a runtime that is preloaded.
		site.quirk = is_program && !planner->options->attach.pid &&
					     quirk_is_paired_hook(libcall.quirk) ?
				     QUIRK_NONE :
				     libcall.quirk;
		// The loader takes an unknown caller for the program, so only there can it be fooled.
		if (site.quirk == QUIRK_DLOPEN && (!is_program || file->has_search_path))
			site.quirk = QUIRK_DLOPEN_OWN_PATH;
		if (recorded && !libcall.untraced)
			planner_assign(planner, &site,
				       planner_intern(planner, id, &each->function,
						      FUNCTION_LIBRARY_CALL));
		detours_follow(&patch->detours, &site);
		if (site.function || site.quirk)
			array_push(&planner->modules.items[id].sites, site);
	}
	array_free(&found);
}

// Their calls through the PLT happen inside the loader and the allocator, where nothing else runs.
static bool is_system_library(const struct elf_file *file)
{
	return file->soname && (text_starts_with(file->soname, "libc.so") ||
				text_starts_with(file->soname, "ld-linux"));
}

static int compare_sites(const void *left, const void *right)
{
	const struct plan_site *a = left, *b = right;

	return compare_values(a->flags & SITE_IN_MOVED_CODE, b->flags & SITE_IN_MOVED_CODE) ?:
		       compare_values(a->address, b->address);
}

void planner_choose_sites(struct planner *planner, uint32_t id, struct elf_file *file,
			  bool is_program)
{
	const struct record_options *options = planner->options;
	struct planned_module *module = &planner->modules.items[id];
	_cleanup_(module_patch_deinit) struct module_patch patch;

	module_patch_init(&patch, planner->patching, file, planner->catalog->modules.items[id].path,
			  is_program);

	bool instrumented = has_hooks(file) || module_patch_is_wanted(&patch);
	bool recorded =
		!options->filters.no_libcall &&
		(is_program || (options->nested_library_calls && !is_system_library(file))) &&
		(instrumented || !planner->patching->interpreted);

	_cleanup_source_lines_ struct source_lines *lines =
		instrumented ? naming_read(&planner->naming, file, patch.path) : NULL;

	planner->lines = lines;
	if (has_hooks(file))
		plan_hooks(planner, id, &patch);
	if (module_patch_is_wanted(&patch))
		plan_patches(planner, id, &patch);
	if (instrumented || recorded)
		plan_library_calls(planner, id, &patch, recorded);
	if (options->attach.pid && !is_system_library(file))
		add_injected_sites(file, &patch.detours, &module->sites);
	if (!options->attach.pid)
		own_libc_silence_profiler(&patch.own_libc, file, &module->sites);
	// The rest of the first program's symbols are there for `info --symbols`.
	if (id == 1 && instrumented) {
		array_for_each(symbol, &file->functions) {
			if (symbol->name)
				planner_intern(planner, id, symbol, FUNCTION_UNTRACED);
		}
	}
	planner->lines = NULL;
	providers_add_module(&planner->providers, id, file);
	array_sort(&module->sites, compare_sites);
	module->plan = (struct plan){ file->start, file->end, 0, code_protection_of(file) };
	module->plan.has_scalable_vectors = module->sites.count && uses_scalable_vectors(file);
	array_for_each(code, &file->code)
		module->plan.code_end = MAX(module->plan.code_end, code->address + code->size);
	module_patch_describe(&patch, &module->plan, &module->moved_code);
}
