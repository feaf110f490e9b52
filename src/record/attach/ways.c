#include "record/attach/ways.h"

#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "inject/obstacles.h"
#include "probe/kernel.h"
#include "record/attach/way_interpreter.h"
#include "record/attach/way_java.h"
#include "record/attach/way_native.h"

// The languages whose hooks can be switched on while they run.
static const struct {
	const struct language *language;
	const struct way_in *way;
} ways[] = {
	{ &java_language, &java_way },
	{ &python_language, &python_way },
	{ &ruby_language, &ruby_way },
};

static const struct way_in *way_for(const struct language *language)
{
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		if (ways[i].language == language)
			return ways[i].way;
	}
	return NULL;
}

bool language_has_way(const struct language *language)
{
	return way_for(language);
}

const char *language_way_means(const struct language *language)
{
	return way_for(language)->means;
}

void announce_attachment(const struct record_options *options, const char *language,
			 const char *means)
{
	if (options->attach.is_announced)
		log_note("tracing through %s", means);
	else
		dprintf(STDERR_FILENO,
			"Tracing calls in process %d (language: %s)... Ctrl-C to quit.\n  through %s\n",
			options->attach.pid, language, means);
}

struct error *join_failure(const struct target *target, int result)
{
	if (result == -EBUSY)
		return error_being_recorded(target->name);
	if (result == -EALREADY)
		return error_hint(error_new("%s was started by callsight, and cannot join again",
					    target->name),
				  "start it by itself, and then attach");
	if (result == -EPROTO)
		return error_hint(error_new("%s holds the runtime of another build of callsight",
					    target->name),
				  "attach with that build, or restart the process");
	return error_new("%s cannot join the recording: %s", target->name, strerror(-result));
}

// The first of the options that only the runtime can serve, or NULL.
static const char *option_for_runtime(const struct record_options *options)
{
	array_for_each(rule, &options->values.rules) {
		if (!rule->only_captures)
			return "-A, -R, -W or --signal";
	}
	if (options->values.known)
		return "-a";
	if (options->patches.count)
		return "-P or -U";
	if (options->nested_library_calls)
		return "-l";
	if (options->language.allocations && !options->language.only_allocations)
		return "--allocs";
	if (options->trimming.estimates_returns)
		return "-e";
	if (options->trimming.max_stack)
		return "--max-stack";
	if (options->clock != CLOCK_MONOTONIC)
		return "--clock";
	return options->agent ? "-g" : NULL;
}

// How well probes would show the process.
enum sight { SIGHT_NONE, SIGHT_PARTIAL, SIGHT_WHOLE };

// Its switch may be on only because our hook has not yet had the chance to remove itself.
static bool may_lose_switch(const struct visit *visit)
{
	array_for_each(file, &visit->target.files) {
		if (strstr(path_name(file->path), "libcallsight"))
			return visit->language->calls_switch.leaves_something;
	}
	return false;
}

static enum sight sight_of_probes(struct visit *visit, enum probe_mode mode)
{
	struct probe_plan plan = { .target = &visit->target, .config.mode = mode };
	struct error *caveat = NULL;

	if (!language_serves(visit->language, mode))
		return SIGHT_NONE;

	struct error *err = kernel_check_permission() ?:
				    language_plan(visit->language, &plan, &caveat);
	enum sight sight = err				    ? SIGHT_NONE :
			   caveat || may_lose_switch(visit) ? SIGHT_PARTIAL :
							      SIGHT_WHOLE;

	error_free(error_first(err, caveat));
	probe_plan_deinit(&plan);
	return sight;
}

static struct error *choose_for_interpreter(struct visit *visit, const char *option)
{
	const struct record_options *options = visit->options;
	enum probe_mode mode = options->language.only_allocations ? MODE_OBJECTS : MODE_FLOW;
	const char *demand = options->attach.via == VIA_INJECT ? "--via=inject" : option;
	const struct interpreter *interpreter;
	const struct way_in *way = way_for(visit->language);

	TRY(interpreter_named(visit->language->name, &interpreter));
	if (!language_find_runtime(visit->language, &visit->target))
		return error_first(check_permission(visit->target.pid),
				   language_is_missing(visit->language, &visit->target));
	if (!way || (options->language.allocations && !interpreter->has_objects))
		return demand ? error_hint(
					error_usage(
						"%s needs hooks that a running %s cannot be given",
						demand, interpreter->title),
					"leave it out, or start the program under `record`") :
				NULL;
	if (options->patches.count)
		return error_hint(error_usage("-P and -U cannot go with the hooks of a running %s",
					      interpreter->title),
				  "leave the language out, to trace its native code");

	enum sight sight = demand ? SIGHT_NONE : sight_of_probes(visit, mode);
	struct error *obstacle = sight == SIGHT_WHOLE ? NULL : interpreter_check_built(interpreter);

	if (sight == SIGHT_PARTIAL)
		obstacle = obstacle ?: check_process(&visit->target, USE_LOADER);
	if (sight == SIGHT_WHOLE || (sight == SIGHT_PARTIAL && obstacle)) {
		error_free(obstacle);
		return NULL;
	}
	visit->way = way;
	visit->hooks = (struct language_choice){ interpreter, .is_named = true };
	return obstacle;
}

// A process that has only just begun may be a wrapper still, or have yet to load its libraries.
static struct error *look_at_target(struct visit *visit, const struct language *named)
{
	const struct record_options *options = visit->options;

	for (;; usleep(RETRY_TIME / NS_PER_US)) {
		target_deinit(&visit->target);
		TRY(target_init(&visit->target, options->attach.pid));
		visit->language = named ?: language_detect(&visit->target);

		bool is_settled = visit->language == &c_language ?
					  named || options->force ||
						  target_has_hooks(&visit->target) :
					  !!language_find_runtime(visit->language, &visit->target);

		if (is_settled || target_age(&visit->target) > START_UP_TIME)
			return NULL;
	}
}

struct error *choose_way(struct visit *visit)
{
	const struct record_options *options = visit->options;
	const char *name = options->language.name, *option = option_for_runtime(options);
	const struct language *named = name || options->patches.count ? &c_language : NULL;

	if (options->attach.via == VIA_BPF && option)
		return error_hint(error_usage("%s cannot go with --via=bpf", option),
				  "probes see only the calls of an interpreter; leave --via out");
	if (options->attach.via == VIA_BPF)
		return NULL;
	if (name && !text_equal(name, c_language.name) && !text_equal(name, "none"))
		TRY(language_named(name, MODE_FLOW, &named));

	struct error *err = look_at_target(visit, named);

	if (err)
		return error_first(check_permission(options->attach.pid), err);
	if (visit->language != &c_language)
		return choose_for_interpreter(visit, option);
	if (options->language.only_allocations && options->attach.via == VIA_ANY)
		return NULL;
	if (options->language.allocations)
		return error_hint(
			error_usage("the allocator of a running process cannot be replaced"),
			"`%s objnew %d` counts its allocations with probes", options->name,
			options->attach.pid);
	visit->way = &native_way;
	return NULL;
}
