#include "analysis/kernel_sieve.h"

#include "analysis/sieve_rules.h"
#include "base/text.h"
#include "trace/kernel/events.h"
#include "trace/note.h"

struct kernel_call {
	struct scope scope;
	bool is_shown;
};

static enum point_class point_class_of_type(const struct value_type *type)
{
	static const char *const names[] = {
		[POINT_IS_CPU] = CPU_POINT_NAME,
		[POINT_IS_SCHED_OUT] = SCHED_OUT_NAME,
		[POINT_IS_PREEMPTION] = (SCHED_OUT_NAME PREEMPTED),
		[POINT_IS_SCHED_IN] = SCHED_IN_NAME,
	};

	if (type->kind != VALUE_STRUCT || !strchr(type->name, ':'))
		return POINT_IS_ORDINARY;
	for (size_t i = POINT_IS_CPU; i < ARRAY_SIZE(names); i++) {
		if (text_equal(type->name, names[i]))
			return i;
	}
	return type->members.count == 1 && !*type->members.items->name ? POINT_IS_TRACEPOINT :
									 POINT_IS_ORDINARY;
}

static bool schedule_is_preemption(const struct function *function)
{
	return text_equal(function->name, SCHEDULE_NAME PREEMPTED);
}

bool schedule_is_for_recorder(const struct function *function)
{
	return text_equal(function->name, SCHEDULE_NAME FOR_RECORDER);
}

const char *schedule_event_name(const struct function *function, bool opens)
{
	if (!opens)
		return SCHED_IN_NAME;
	if (schedule_is_for_recorder(function))
		return SCHED_OUT_NAME FOR_RECORDER;
	return schedule_is_preemption(function) ? SCHED_OUT_NAME PREEMPTED : SCHED_OUT_NAME;
}

bool kernel_view_hides(const struct kernel_view *view, const struct function *function)
{
	if (function->kind == FUNCTION_SCHEDULE)
		return view->no_sched || view->only ||
		       (view->no_preemption && !text_equal(function->name, SCHEDULE_NAME));
	return view->only && function->kind != FUNCTION_KERNEL;
}

static uint32_t find_or_add_schedule(struct catalog *catalog, const char *name)
{
	array_for_each(function, &catalog->functions) {
		if (function->kind == FUNCTION_SCHEDULE && text_equal(function->name, name))
			return function - catalog->functions.items;
	}
	return catalog_add_function(catalog,
				    (struct function){ (char *)name, .kind = FUNCTION_SCHEDULE });
}

bool kernel_rules_init(struct kernel_rules *rules, struct kernel_view view, bool outer_points,
		       struct catalog *catalog)
{
	bool hides = false;

	*rules = (struct kernel_rules){ view, .point_classes = xcalloc(catalog->types.count, 1) };
	for (size_t i = 1; i < catalog->types.count; i++) {
		enum point_class class = point_class_of_type(&catalog->types.items[i]);
		bool preempted = class == POINT_IS_PREEMPTION;

		rules->point_classes[i] = class;
		if (outer_points && (preempted || class == POINT_IS_SCHED_OUT)) {
			rules->outer_schedules[preempted] = find_or_add_schedule(
				catalog, preempted ? SCHEDULE_NAME PREEMPTED : SCHEDULE_NAME);
			rules->is_active = true;
		}
	}
	array_for_each(function, &catalog->functions) {
		rules->is_active |= function->kind == FUNCTION_KERNEL;
		hides |= kernel_view_hides(&view, function);
	}
	return hides || rules->is_active;
}

void kernel_rules_deinit(struct kernel_rules *rules)
{
	free(rules->point_classes);
}

// A reader gives only notes of a type that the catalog has.
enum point_class kernel_rules_classify(const struct kernel_rules *rules, const struct event *point)
{
	struct bytes bytes = note_bytes(point);

	return rules->point_classes ? rules->point_classes[bytes_number(&bytes) >> 1] :
				      POINT_IS_ORDINARY;
}

void kernel_sieve_deinit(struct kernel_sieve *sieve)
{
	array_free(&sieve->calls);
	array_free(&sieve->passed);
}

// Returns whether it is shown.
static bool open_call(struct kernel_sieve *sieve, const struct sieve_rules *rules,
		      uint32_t function)
{
	const struct kernel_view *view = &rules->kernel.view;
	uint32_t limit = view->depth ?: DEPTH_UNLIMITED;
	struct kernel_call call = { { limit, 0 } };
	struct action action = { rules->treatments.items[function].action.flags & ACTION_FILTER };

	if (sieve->calls.count)
		call.scope = array_last(&sieve->calls)->scope;
	else if (!sieve->user_depth && !view->full)
		call.scope = (struct scope){ 0, SCOPE_EXCLUDED };
	else if (rules->filters->selects_in_kernel)
		call.scope = (struct scope){ 0, SCOPE_UNSELECTED };

	if (rules->catalog->functions.items[function].kind == FUNCTION_SCHEDULE)
		call.is_shown = !(call.scope.flags & SCOPE_EXCLUDED) ||
				rules->kernel.outer_schedules[0];
	else
		call.is_shown = scope_enter(&call.scope, action, limit) == SCOPE_SHOWN;
	array_push(&sieve->calls, call);
	return call.is_shown;
}

// Returns whether it stays as it is.
static bool take_point(struct kernel_sieve *sieve, const struct kernel_rules *rules,
		       const struct event *point)
{
	enum point_class class = kernel_rules_classify(rules, point);

	if (class == POINT_IS_SCHED_OUT || class == POINT_IS_PREEMPTION) {
		sieve->switch_out =
			(struct event){ point->time, 0,
					rules->outer_schedules[class == POINT_IS_PREEMPTION],
					EVENT_ENTRY };
	} else if (class == POINT_IS_SCHED_IN && sieve->switch_out.function) {
		array_push(&sieve->passed, sieve->switch_out);
		events_append(&sieve->passed, point->time, EVENT_EXIT, 0, 0);
		sieve->switch_out.function = 0;
	}
	return class == POINT_IS_ORDINARY || class == POINT_IS_TRACEPOINT;
}

static bool passes(struct kernel_sieve *sieve, const struct sieve_rules *rules,
		   const struct event *event)
{
	if (event->kind == EVENT_POINT)
		return take_point(sieve, &rules->kernel, event);
	if (event_closes(event->kind) && sieve->calls.count)
		return sieve->calls.items[--sieve->calls.count].is_shown;
	if (event_opens(event->kind) &&
	    (sieve->calls.count ||
	     function_is_kernels(&rules->catalog->functions.items[event->function])))
		return open_call(sieve, rules, event->function);
	sieve->user_depth += event_opens(event->kind);
	sieve->user_depth -= event_closes(event->kind);
	return true;
}

void kernel_sieve_process(struct kernel_sieve *sieve, const struct sieve_rules *rules,
			  const struct event *events, size_t count)
{
	sieve->passed.count = 0;
	for (const struct event *event = events; event < events + count; event++) {
		if (!passes(sieve, rules, event))
			continue;
		events_append(&sieve->passed, event->time, event->kind, event->function,
			      event->value);
		sieve->switch_out.function = 0;
	}
}
