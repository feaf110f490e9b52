#include "record/plan/settings.h"

#include <stdio.h>

#include "record/plan/planner.h"
#include "record/procfs.h"

static struct error *list_own_code(char *to, const struct language_options *options)
{
	size_t used = 0;

	array_for_each(given, &options->own_code) {
		_cleanup_free_ char *path = realpath(*given, NULL);

		if (!path)
			return error_hint(error_as(ERROR_USAGE,
						   error_errno("--own-code %s", *given)),
					  "name a directory or a file of your code");
		if (used + strlen(path) + 2 > OWN_CODE_BYTES)
			return error_hint(error_usage("--own-code names too many paths"),
					  "name a directory that holds several of them");
		memcpy(to + used, path, strlen(path) + 1);
		used += strlen(path) + 1;
	}
	return NULL;
}

static void list_selections(struct method_settings *settings, const struct filters *filters)
{
	char *end = settings->selections;
	bool names_module = false; // which a hook cannot tell before it has a method's code

	if (!planner_filters_early(filters))
		return;
	array_for_each(rule, &filters->rules) {
		names_module |= !!rule->module;
		if (!(rule->treatment.action.flags & ACTION_FILTER))
			continue;
		if (end + strlen(rule->pattern.text) + 2 >
		    settings->selections + SELECTIONS_BYTES) {
			*settings->selections = 0;
			return;
		}
		end = stpcpy(stpcpy(end, rule->pattern.text), "\n");
	}
	// A call that is hidden uses up no depth.
	settings->shows_only_selected = *settings->selections && filters->options.depth == 1 &&
					!names_module &&
					!(filters->actions & (ACTION_DEPTH | ACTION_HIDE)) &&
					!filters->locations.count && !filters->options.least_size;
}

static struct error *fill_for_methods(struct method_settings *settings,
				      const struct language_choice *choice,
				      const struct record_options *options,
				      const struct filters *filters)
{
	const uint32_t all = (1U << LANGUAGE_COUNT) - 1 - (1U << LANGUAGE_C);
	bool nests = options->nested_library_calls ||
		     (options->attach.prefers_libraries && choice->interpreter &&
		      !choice->interpreter->rewrites_code);

	*settings = (struct method_settings){
		.languages = choice->watches_allocator << LANGUAGE_C,
		.longest_string = options->values.longest_string ?: DEFAULT_LONGEST_STRING,
		.library_level = options->filters.no_libcall ? LIBRARY_NONE :
				 nests			     ? LIBRARY_ALL :
							       LIBRARY_FIRST,
		.calls = !options->language.only_allocations,
		.allocations = options->language.allocations,
		.has_values = options->values.known || (filters->captures & CAPTURE_VALUES) ||
			      (filters->actions & ACTION_CONDITION),
		.has_rules = filters->rules.count,
	};
	list_selections(settings, filters);
	if (choice->interpreter)
		settings->languages |= choice->is_named ? 1U << choice->interpreter->id : all;
	return list_own_code(settings->own_code, &options->language);
}

struct error *plan_settings(struct pool_settings *settings, const struct record_options *options,
			    const struct filters *filters, const struct program *program,
			    const struct timeline *timeline)
{
	bool watches = filters->watches_cpu || filters->watched.count;

	*settings = (struct pool_settings){
		.pid_namespace = own_pid_namespace(),
		.clock = timeline->clock,
		.use_counter = timeline->use_counter,
		.drop_when_full = options->drop_when_full,
		.never_waits = options->attach.pid && options->drop_when_full,
		.switched = (filters->actions & ACTIONS_SWITCHING) || filters->options.start_off ||
			    watches,
		.captures = captures_are_needed(filters, &options->values),
		.steered = filters->options.may_change,
		.watches = watches,
		.has_budget = options->budget,
		.watches_cpu = filters->watches_cpu,
		.depth_limit = DEPTH_UNLIMITED,
		.outermost = { DEPTH_UNLIMITED, 0 },
	};

	array_for_each(trigger, &filters->signals)
		settings->signal_actions[trigger->number] = trigger->action;
	if (planner_filters_early(filters)) {
		settings->filtered =
			filters->options.depth ||
			(filters->actions & (ACTION_FILTER | ACTION_NOTRACE | ACTION_DEPTH));
		settings->depth_limit = filters_depth_limit(filters);
		settings->outermost = filters_outermost_scope(filters);
	}
	snprintf(settings->runtime_path, sizeof(settings->runtime_path), "%s", program->runtime);
	return fill_for_methods(&settings->methods, &program->language, options, filters);
}
