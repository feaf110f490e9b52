// The part of filters.h that applies the rules to a function.
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "filter/actions.h"
#include "filter/filters.h"

static bool module_matches(const char *wanted, const char *module_path, bool is_library_call)
{
	if (wanted && strcasecmp(wanted, "plt") == 0)
		return is_library_call;
	if (wanted && strcasecmp(wanted, "kernel") == 0)
		return text_equal(module_path, "[kernel]");
	return !wanted || text_starts_with(path_name(module_path), wanted);
}

bool filters_find_too_small(const struct filters *filters, uint32_t size, const char *module_path)
{
	array_for_each(limit, &filters->size_limits) {
		if (size < limit->least && module_matches(limit->module, module_path, false))
			return true;
	}
	// A size trigger can lower this limit again, so then it is applied call by call.
	return size < filters->options.least_size && !(filters->actions & ACTION_SIZE);
}

// Where two rules set the same thing, the later one wins. Exclusion wins over selection.
static void combine(struct treatment *sum, const struct rule *rule)
{
	const struct treatment *added = &rule->treatment;
	uint32_t flags = added->action.flags;

	sum->action.flags &= ~rule->cleared_actions;
	sum->captures = (sum->captures & ~rule->cleared_captures) | added->captures;
	if (rule->cleared_actions & ACTION_COLOR)
		sum->color = COLOR_NONE;
	if (flags & (ACTION_TRACE_ON | ACTION_TRACE_OFF))
		sum->action.flags &= ~(ACTION_TRACE_ON | ACTION_TRACE_OFF);
	sum->action.flags |= flags;
	if (flags & ACTION_DEPTH)
		sum->action.depth = added->action.depth;
	if (flags & ACTION_TIME)
		sum->threshold = added->threshold;
	if (flags & ACTION_SLOWER)
		sum->slower = added->slower;
	if (flags & ACTION_COLOR)
		sum->color = added->color;
	if (flags & ACTION_SIZE)
		sum->least_size = added->least_size;
	if (flags & ACTION_CONDITION)
		sum->condition = added->condition;
}

struct treatment filters_match(struct filters *filters, const char *name, const char *module_path,
			       bool is_library_call)
{
	_cleanup_free_ char *shown = NULL;
	struct treatment treatment = {};

	if (is_library_call && filters->options.no_libcall)
		return (struct treatment){ .action.flags = ACTION_HIDE };
	array_for_each(rule, &filters->rules) {
		shown = shown ?: demangle(name, filters->options.demangle);
		if (!pattern_matches(&rule->pattern, shown))
			continue;
		// A pattern that was meant for functions is not to catch the scheduler's events.
		if (text_equal(module_path, "[event]") && !strstr(rule->pattern.text, "linux:"))
			continue;
		rule->name_matched = true;
		if (!module_matches(rule->module, module_path, is_library_call))
			continue;
		log_debug(LOG_FILTER, 1, "-%c %s matches %s", rule->option, rule->pattern.text,
			  shown);
		rule->matched = true;
		combine(&treatment, rule);
	}
	return treatment;
}

void filters_list_values(const struct filters *filters, const char *name, const char *module_path,
			 bool is_library_call, struct value_specs *specs)
{
	_cleanup_free_ char *shown = demangle(name, filters->options.demangle);

	array_for_each(rule, &filters->rules) {
		if (!(rule->specs.count || rule->cleared_captures) ||
		    !pattern_matches(&rule->pattern, shown) ||
		    !module_matches(rule->module, module_path, is_library_call))
			continue;

		size_t kept = 0;

		array_for_each(spec, specs) {
			if (!(captures_of_spec(spec) & rule->cleared_captures))
				specs->items[kept++] = *spec;
		}
		specs->count = kept;
		array_for_each(spec, &rule->specs) {
			array_push(specs, *spec);
			array_last(specs)->is_exact = text_equal(rule->pattern.text, shown);
		}
	}
}

static void warn_of_module(const struct rule *rule)
{
	_cleanup_free_ char *near = near_actions(rule->module);

	log_warning("-%c '%s' matches no traced function in a module named '%s'", rule->option,
		    rule->pattern.text, rule->module);
	if (near)
		log_detail("did you mean the action %s?", near);
	else
		log_detail("`replay -f +module` shows the module of each function");
}

void filters_warn_unmatched(const struct filters *filters, const char *const *names, size_t count)
{
	locations_warn_unmatched(&filters->locations);
	array_for_each(message, &filters->passed_over)
		log_warning("%s", *message);
	array_for_each(rule, &filters->rules) {
		if (rule->matched)
			continue;
		if (rule->name_matched) {
			warn_of_module(rule);
			continue;
		}

		_cleanup_free_ char *stem = pattern_stem(&rule->pattern);
		struct suggestions suggestions = { .word = stem };

		for (size_t i = 0; i < count; i++) {
			_cleanup_free_ char *shown = demangle(names[i], filters->options.demangle);

			suggestions_offer(&suggestions, shown);
		}

		_cleanup_free_ char *near = suggestions_finish(&suggestions);

		log_warning("-%c '%s' matches no traced function", rule->option,
			    rule->pattern.text);
		if (near)
			log_detail("did you mean %s?", near);
	}
}
