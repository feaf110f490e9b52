#include "record/plan/planner.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/log.h"
#include "record/plan/planner_state.h"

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

uint32_t planner_intern(struct planner *planner, uint32_t module, const struct symbol *symbol,
			enum function_kind kind)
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

void planner_assign(const struct planner *planner, struct plan_site *site, uint32_t id)
{
	struct action action = planner->rules->treatments.items[id].action;

	action.flags &= ~ACTIONS_COSMETIC;
	if (!planner_filters_early(planner->rules->filters))
		action.flags = 0;
	site->function = action.flags == ACTION_HIDE ? 0 : id;
	site->action = site->function ? action : (struct action){};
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
		planner_choose_sites(planner, id, file, is_program);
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

// The id comes from the traced program. Module 0 stands for any that is unknown.
static const struct planned_module *module_or_none(const struct planner *planner, uint32_t id)
{
	return &planner->modules.items[id < planner->modules.count ? id : 0];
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
	const struct planned_module *module = module_or_none(planner, id);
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
	const struct plan_sites *sites = &module_or_none(planner, id)->sites;

	*count = sites->count;
	return sites->items;
}

void planner_give_moved_code(const struct planner *planner, uint32_t id, uint32_t offset,
			     struct mailbox *mailbox)
{
	const struct buffer *code = &module_or_none(planner, id)->moved_code;

	if (offset < code->count)
		memcpy(mailbox->bytes, code->items + offset,
		       MIN(code->count - offset, MAILBOX_BYTES));
}

uint32_t planner_moved_place(const struct planner *planner, uint32_t id, uint64_t address)
{
	const struct planned_module *module = module_or_none(planner, id);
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
	planner_assign(planner, &site,
		       planner_intern(planner, id, &symbol,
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
	planner_assign(planner, &site, id);

	const struct treatment *treatment = &planner->rules->treatments.items[id];
	uint32_t actions = treatment->action.flags & ~(ACTION_HIDE | ACTIONS_COSMETIC);

	return (struct method_plan){ site.function, site.action, .is_named = actions };
}
