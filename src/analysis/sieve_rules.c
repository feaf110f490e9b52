#include "analysis/sieve_rules.h"

#include "base/log.h"
#include "base/units.h"

void sieve_rules_init(struct sieve_rules *rules, const struct catalog *catalog,
		      struct filters *filters)
{
	*rules = (struct sieve_rules){ .catalog = catalog, .filters = filters, .stop = UINT64_MAX };
	array_extend(&rules->treatments, 1);
}

void sieve_rules_deinit(struct sieve_rules *rules)
{
	array_free(&rules->treatments);
	array_free(&rules->switches);
	kernel_rules_deinit(&rules->kernel);
}

static bool is_hidden(struct filters *filters, const struct function *function, const char *module)
{
	bool is_small = function_has_size(function) &&
			filters_find_too_small(filters, function->size, module);

	return locations_hide(&filters->locations, function->source.path, function->source.base,
			      module) ||
	       is_small;
}

void sieve_rules_update(struct sieve_rules *rules)
{
	for (size_t id = rules->treatments.count; id < rules->catalog->functions.count; id++) {
		const struct function *function = &rules->catalog->functions.items[id];
		struct treatment treatment = {};
		const char *module = catalog_module_of(rules->catalog, id);

		if (function->kind != FUNCTION_UNTRACED) {
			treatment = filters_match(rules->filters, function->name, module,
						  kind_is_library_call(function->kind));
			if (kernel_view_hides(&rules->kernel.view, function) ||
			    (!function_is_kernels(function) &&
			     is_hidden(rules->filters, function, module)))
				treatment.action.flags |= ACTION_HIDE;
		}
		array_push(&rules->treatments, treatment);
	}
}

void sieve_rules_set_origin(struct sieve_rules *rules, uint64_t origin)
{
	const struct filter_options *options = &rules->filters->options;

	rules->origin = origin;
	if (options->start.set)
		rules->start = options->start.time + (options->start.elapsed ? origin : 0);
	if (options->stop.set)
		rules->stop =
			MIN(rules->stop, options->stop.time + (options->stop.elapsed ? origin : 0));
}

static void warn_of_empty_range(const struct sieve_rules *rules)
{
	const struct filter_options *options = &rules->filters->options;
	const char *elapsed = catalog_text(rules->catalog, "elapsed");
	double begins = (double)rules->origin / NS_PER_SECOND;
	double seconds = elapsed ? strtod(elapsed, NULL) : 0;

	if (options->stop.set && !options->stop.elapsed && options->stop.time < rules->origin) {
		log_warning("-r ends before the first call, whose timestamp is %.9f", begins);
		log_detail("a time with a unit counts from that call: -r 5ms~6ms");
	} else if (elapsed && rules->origin &&
		   (double)rules->start / NS_PER_SECOND > begins + seconds) {
		log_warning("-r starts after the run, which took %.6f s", seconds);
		log_detail("`replay -f +elapsed,time` shows when each call was made");
	}
}

void sieve_rules_warn_unmatched(const struct sieve_rules *rules)
{
	ARRAY(const char *) names = {};

	array_for_each(function, &rules->catalog->functions) {
		bool left_out = kind_is_library_call(function->kind) &&
				rules->filters->options.no_libcall;

		if (function->kind != FUNCTION_UNTRACED && function->module && !left_out)
			array_push(&names, function->name);
	}
	filters_warn_unmatched(rules->filters, names.items, names.count);
	array_free(&names);
	warn_of_empty_range(rules);
}
