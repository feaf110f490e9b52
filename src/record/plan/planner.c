#include "record/plan/planner.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/text.h"
#include "record/plan/libcalls.h"
#include "record/plan/naming.h"
#include "record/plan/providers.h"
#include "symbols/decode.h"
#include "symbols/features.h"
#include "symbols/return_address.h"
#include "symbols/sites.h"

struct planned_module {
	char *identity; // of its file
	char *location;
	uint64_t dynamic;
	struct plan plan;
	struct plan_sites sites;
	struct detours moves; // only its places
	struct buffer moved_code;
	struct map functions; // address to id
};

struct planner {
	const struct record_options *options;
	struct trace_writer *writer;
	const struct catalog *catalog;
	struct sieve_rules *rules;
	struct patching *patching;
	struct naming naming;
	struct captures *captures;
	struct providers providers;
	ARRAY(struct planned_module) modules; // by id
	struct map by_identity;
	struct map exporters; // the name of an instrumented function to its module
	struct source_lines
		*lines; // of the file whose functions are being added, if they are wanted
};

struct planner *planner_create(const struct record_options *options, struct trace_writer *writer,
			       struct sieve_rules *rules, struct patching *patching,
			       struct outside_symbols *outside, struct captures *captures)
{
	struct planner *planner = xcalloc(1, sizeof(*planner));

	planner->options = options;
	planner->writer = writer;
	planner->catalog = trace_writer_catalog(writer);
	planner->rules = rules;
	planner->patching = patching;
	planner->naming.outside = outside;
	planner->naming.wants_lines = options->source_lines || options->values.known ||
				      rules->filters->locations.count ||
				      (rules->filters->captures & CAPTURE_VALUES);
	planner->captures = captures;
	array_extend(&planner->modules, 1);
	return planner;
}

void planner_free(struct planner *planner)
{
	array_for_each(module, &planner->modules) {
		free(module->identity);
		free(module->location);
		array_free(&module->sites);
		detours_deinit(&module->moves);
		buffer_deinit(&module->moved_code);
		map_deinit(&module->functions);
	}
	array_free(&planner->modules);
	map_deinit(&planner->by_identity);
	map_deinit(&planner->exporters);
	providers_deinit(&planner->providers);
	naming_deinit(&planner->naming);
	free(planner);
}

// An elapsed time counts from the first call of all, whether or not a filter leaves it out.
bool planner_filters_early(const struct filters *filters)
{
	// A call that is hidden for its size uses up no depth, which the runtime cannot know.
	bool miscounts_depth = (filters->actions & ACTION_SIZE) &&
			       (filters->options.depth || (filters->actions & ACTION_DEPTH));

	if (filters->options.may_change)
		return false;
	return !(filters->options.start.elapsed || filters->options.stop.elapsed ||
		 miscounts_depth) ||
	       (filters->actions & ACTIONS_SWITCHING);
}

static void decorate(struct planner *planner, uint32_t id)
{
	const struct treatment *treatment = &planner->rules->treatments.items[id];

	if (treatment->action.flags & ACTIONS_COSMETIC)
		trace_writer_set(planner->writer, "decoration", "%" PRIu32 " %d %d", id,
				 treatment->color, !!(treatment->action.flags & ACTION_BACKTRACE));
}

void planner_match_again(struct planner *planner)
{
	planner->rules->treatments.count = 1;
	sieve_rules_update(planner->rules);
	for (size_t id = 1; id < planner->rules->treatments.count; id++)
		decorate(planner, id);
}

static uint32_t intern_function(struct planner *planner, uint32_t module,
				const struct symbol *symbol, enum function_kind kind)
{
	struct map *known = &planner->modules.items[module].functions;
	uint32_t id = map_get(known, symbol->address);

	if (id)
		return id;

	_cleanup_free_ char *by_address =
		symbol->name ? NULL : xasprintf("<%" PRIx64 ">", symbol->address);
	struct function function = { by_address ?: (char *)symbol->name, symbol->address,
				     symbol->size, module, kind };

	if (planner->lines && kind <= FUNCTION_PAIRED) {
		struct source_line found =
			source_lines_of_function(planner->lines, symbol->address);

		function.source =
			(struct declaration){ (char *)found.path, found.base, found.line };
	}
	id = trace_writer_add_function(planner->writer, &function);
	if (!id)
		return 0;
	if (kind != FUNCTION_UNTRACED)
		map_set(known, symbol->address, id);
	sieve_rules_update(planner->rules);
	decorate(planner, id);
	return id;
}

// Gives the site its function's id and action. The id is 0 if its calls are never wanted.
static void assign_function(const struct planner *planner, struct plan_site *site, uint32_t id)
{
	struct action action = planner->rules->treatments.items[id].action;

	action.flags &= ~ACTIONS_COSMETIC;
	if (!planner_filters_early(planner->rules->filters))
		action.flags = 0;
	site->function = action.flags == ACTION_HIDE ? 0 : id;
	site->action = site->function ? action : (struct action){};
}

static bool is_never_wanted(const struct planner *planner, uint32_t id)
{
	struct plan_site site = {};

	assign_function(planner, &site, id);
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
		uint32_t function = intern_function(planner, id, &each->function,
						    paired ? FUNCTION_PAIRED : FUNCTION_NATIVE);

		if (!module_patch_removes(patch, &each->function))
			assign_function(planner, &site, function);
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
				    intern_function(planner, id, &functions[i], FUNCTION_NATIVE)))
			patch->wishes[i] = WISH_SPARE;
	}
	module_patch_finish(patch);
	array_for_each(site, &patch->detours.sites) {
		if (site->kind == SITE_MOVED) {
			const struct symbol *function = &functions[site->function];

			assign_function(planner, site,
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
			assign_function(planner, &site,
					intern_function(planner, id, &each->function,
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

static void plan_module(struct planner *planner, uint32_t id, struct elf_file *file,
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
				intern_function(planner, id, symbol, FUNCTION_UNTRACED);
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

struct error *planner_add_module(struct planner *planner, const char *location, const char *path,
				 bool is_program, uint64_t dynamic, uint32_t *module)
{
	struct stat status;

	*module = 0;
	if (stat(location, &status) < 0)
		return error_errno("cannot open %s", path);

	_cleanup_free_ char *identity =
		xasprintf("%lx %lx %lx %lx.%lx %d", status.st_dev, status.st_ino, status.st_size,
			  status.st_ctim.tv_sec, status.st_ctim.tv_nsec, is_program);
	uint32_t id = map_get_text(&planner->by_identity, identity);

	if (!id) {
		_cleanup_elf_file_ struct elf_file *file = NULL;

		TRY(elf_file_open(location, &file));
		if (file->dynamic != dynamic)
			return NULL;
		id = trace_writer_add_module(planner->writer, path, file->build_id, file->start);
		map_set_text(&planner->by_identity, identity, id);
		array_extend(&planner->modules, id);
		array_push(&planner->modules,
			   (struct planned_module){
				   .identity = take_ptr(identity), xstrdup(location), dynamic });
		plan_module(planner, id, file, is_program);
		captures_add_module(planner->captures, id, file);
		captures_add_functions(planner->captures, file,
				       planner->modules.items[id].sites.items,
				       planner->modules.items[id].sites.count);
		log_debug(LOG_SYMBOL, 1, "%s: %zu sites", path,
			  planner->modules.items[id].sites.count);
	}
	*module = planner->modules.items[id].dynamic == dynamic ? id : 0;
	return NULL;
}

// Whether the site only leads to a function that has a hook of its own.
static bool is_doubled(const struct planner *planner, const struct plan_site *site, uint32_t image)
{
	if (!site->slot || site->quirk || planner->options->double_library_calls)
		return false;

	uint32_t exporter = map_get_text(&planner->exporters,
					 planner->catalog->functions.items[site->function].name);

	return exporter && catalog_is_loaded(planner->catalog, image, exporter);
}

static struct plan_site adapt(const struct planner *planner, struct plan_site site)
{
	if (planner->options->trimming.estimates_returns && site.function && !site.quirk)
		site.quirk = QUIRK_READS_RETURN;
	patching_adapt(planner->patching, &site);
	return site;
}

void planner_plan(struct planner *planner, uint32_t id, uint32_t image, uint32_t first,
		  struct mailbox *mailbox)
{
	const struct planned_module *module =
		&planner->modules.items[id < planner->modules.count ? id : 0];
	struct plan plan = module->plan;

	if (first == 0)
		providers_resolve(&planner->providers, planner->writer, id, image);
	array_for_each(site, &module->sites) {
		if (is_doubled(planner, site, image))
			continue;
		if (plan.site_count >= first && plan.site_count - first < MAILBOX_SITES)
			mailbox->sites[plan.site_count - first] = adapt(planner, *site);
		plan.site_count++;
	}
	mailbox->plan = plan;
}

const struct plan_site *planner_sites(const struct planner *planner, uint32_t id, size_t *count)
{
	id = id < planner->modules.count ? id : 0;
	*count = planner->modules.items[id].sites.count;
	return planner->modules.items[id].sites.items;
}

void planner_give_moved_code(const struct planner *planner, uint32_t id, uint32_t offset,
			     struct mailbox *mailbox)
{
	const struct buffer *code =
		&planner->modules.items[id < planner->modules.count ? id : 0].moved_code;

	if (offset < code->count)
		memcpy(mailbox->bytes, code->items + offset,
		       MIN(code->count - offset, MAILBOX_BYTES));
}

uint32_t planner_moved_place(const struct planner *planner, uint32_t id, uint64_t address)
{
	const struct planned_module *module =
		&planner->modules.items[id < planner->modules.count ? id : 0];
	uint32_t moved;

	return detours_find_place(&module->moves, address, &moved) ? moved + 1 : 0;
}

struct plan_site planner_identify(struct planner *planner, uint32_t id, uint64_t address)
{
	id = id < planner->modules.count ? id : 0;

	struct symbol symbol = naming_find(&planner->naming, id,
					   planner->modules.items[id].location,
					   planner->catalog->modules.items[id].path, address);
	struct plan_site site = { .address = address, .kind = SITE_FUNCTION };
	bool paired = symbol.address == address || !symbol.size;

	planner->lines = planner->naming.lines;
	assign_function(planner, &site,
			intern_function(planner, id, &symbol,
					paired ? FUNCTION_PAIRED : FUNCTION_NATIVE));
	planner->lines = NULL;
	captures_add_functions(planner->captures, planner->naming.file, NULL, 0);
	array_for_each(known, &planner->modules.items[id].sites) {
		if (known->address + known->length == address && known->kind <= SITE_FENTRY)
			site.kind = known->kind;
		// Built with both kinds of hook, a function is recorded by that of -pg alone.
		if (symbol.address == address && known->address - address < symbol.size &&
		    known->kind <= SITE_MCOUNT_JUMP)
			site.function = 0;
	}
	return adapt(planner, site);
}

struct method_plan planner_add_method(struct planner *planner, const struct function *method)
{
	uint32_t id = trace_writer_add_function(planner->writer, method);
	struct plan_site site = {};

	sieve_rules_update(planner->rules);
	decorate(planner, id);
	assign_function(planner, &site, id);

	const struct treatment *treatment = &planner->rules->treatments.items[id];
	uint32_t actions = treatment->action.flags & ~(ACTION_HIDE | ACTIONS_COSMETIC);

	return (struct method_plan){ site.function, site.action, .is_named = actions };
}
