// Three things decide whether a call passes. Its scope (-F, -N, -H, -D) is known at its entry.
// So is whether tracing is on (-r, trace_on, trace_off), but a call that began with tracing off
// still passes if it ends, or calls something, with tracing on. Its duration and callees (-t, -C)
// are known only later. So a call waits on the stack until it, or a call inside it, is wanted.
#include "analysis/sieve.h"

#include "trace/values.h"

struct sieve_call {
	struct event opening;
	struct scope scope;
	uint64_t threshold;
	uint32_t actions; // those that fired
	uint32_t least_size; // only if there is a size trigger
	bool in_scope;
	bool began_on;
};

// The clock is coarse, so one interval may be shorter than its overhead. The rest is taken off
// the next ones, but not off much later ones.
enum { MOST_DEBT = 100 * 1000 };

void sieve_init(struct sieve *sieve, const struct sieve_rules *rules)
{
	*sieve = (struct sieve){ .rules = rules, .off = rules->filters->options.start_off };
}

void sieve_deinit(struct sieve *sieve)
{
	array_free(&sieve->calls);
	held_notes_deinit(&sieve->held);
	kernel_sieve_deinit(&sieve->kernel);
}

static bool is_on(const struct sieve *sieve)
{
	return !sieve->off && sieve->real_time >= sieve->rules->start &&
	       !sieve->rules->only_switches;
}

static void give_backtrace(const struct sieve *sieve, size_t depth, struct events *out)
{
	struct event caller = { .time = sieve->calls.items[depth].opening.time,
				.kind = EVENT_CALLER };

	for (size_t i = 0; i < depth; i++) {
		caller.function = sieve->calls.items[i].opening.function;
		if (sieve->calls.items[i].opening.kind == EVENT_ATTACH)
			continue;
		array_push(out, caller);
		caller.value++;
	}
}

// Gives out the entries that were held back.
static void pass_open_calls(struct sieve *sieve, struct events *out)
{
	const struct sieve_call *calls = sieve->calls.items;

	for (size_t next_on = 0; sieve->passed < sieve->calls.count; sieve->passed++) {
		const struct sieve_call *call = &calls[sieve->passed];
		struct event opening = call->opening;

		if (!call->in_scope)
			continue;
		if (!call->began_on) {
			// It appears with the first call inside it that began with tracing on.
			next_on = MAX(next_on, sieve->passed);
			while (next_on < sieve->calls.count && !calls[next_on].began_on)
				next_on++;
			opening.time = next_on < sieve->calls.count ? calls[next_on].opening.time :
								      sieve->time;
			if (opening.kind == EVENT_ENTRY)
				opening = (struct event){ opening.time, 0, opening.function,
							  EVENT_RESUME };
			if (opening.kind == EVENT_RESUME)
				opening.value += opening.time - call->opening.time;
		} else if (sieve->rules->backtraces && (call->actions & ACTION_BACKTRACE)) {
			give_backtrace(sieve, sieve->passed, out);
		}
		if (unlikely(sieve->held.notes.count))
			held_notes_release(&sieve->held, sieve->passed, &opening, out);
		else
			array_push(out, opening);
	}
}

static inline void give_note(const struct sieve *sieve, const struct event *note,
			     struct events *out)
{
	events_append(out, sieve->time, note->kind, note->function, note->value);
}

// `values` may be NULL, here and in open_call().
static _inlined_ void close_call(struct sieve *sieve, uint32_t kind, const struct event *values,
				 struct events *out)
{
	const struct sieve_call *call = array_last(&sieve->calls);
	bool callers_only = sieve->rules->filters->actions & ACTION_CALLER;

	if (kind == EVENT_EXIT && !is_on(sieve))
		kind = EVENT_LEAVE;
	if (sieve->passed < sieve->calls.count && (call->began_on || kind == EVENT_EXIT)) {
		uint64_t age = call->opening.kind == EVENT_RESUME ? call->opening.value : 0;
		// How long a cut or suspended call takes is not known, so it stays.
		bool long_enough = sieve->time - call->opening.time + age >= call->threshold ||
				   kind == EVENT_PAUSE || call->opening.kind == EVENT_CONTINUE;
		bool wanted = callers_only ? call->actions & ACTION_CALLER : call->in_scope;

		if (call->opening.kind != EVENT_ATTACH &&
		    ((wanted && long_enough) || (call->actions & ACTION_TRACE) ||
		     (call->in_scope && kind == EVENT_CUT)))
			pass_open_calls(sieve, out);
	}
	if (sieve->passed == sieve->calls.count) {
		sieve->passed--;
		if (values && call->in_scope && kind == EVENT_EXIT)
			give_note(sieve, values, out);
		if (call->in_scope)
			events_append(out, sieve->time, kind, 0, 0);
	} else if (unlikely(sieve->held.notes.count)) {
		held_notes_drop(&sieve->held, sieve->calls.count - 1);
	}
	sieve->calls.count--;
}

static void hold_note(struct sieve *sieve, const struct event *note)
{
	struct event timed = *note;

	timed.time = sieve->time;
	held_notes_add(&sieve->held, sieve->calls.count - 1, &timed);
}

static void end_stream(struct sieve *sieve, struct events *out)
{
	while (sieve->calls.count)
		close_call(sieve, EVENT_CUT, NULL, out);
	sieve->ended = true;
}

static void fire_switches(struct sieve *sieve, uint32_t actions, struct events *out)
{
	if (actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF))
		sieve->off = actions & ACTION_TRACE_OFF;
	sieve->fired = (struct event){
		.time = sieve->real_time,
		.kind = actions & ACTION_FINISH ? EVENT_FINISH :
			sieve->off		? EVENT_TRACE_OFF :
						  EVENT_TRACE_ON,
	};
	if (sieve->rules->only_switches)
		array_push(out, sieve->fired);
}

// A condition on an argument that was not recorded holds.
static bool meets_condition(struct sieve *sieve, const struct treatment *treatment,
			    const struct event *event, const struct event *note)
{
	struct values values = note_values(&sieve->rules->catalog->types, note);
	struct condition condition = treatment->condition;
	bool unmet = sieve->unmet;

	sieve->unmet = false;
	// The call began elsewhere, where its arguments were: let it hide nothing.
	if (event->kind != EVENT_ENTRY)
		return !(treatment->action.flags & ACTION_NOTRACE);
	if (sieve->rules->marks_conditions)
		return !unmet;
	for (struct value value; values_next(&values, &value);) {
		if (value.number != condition.argument || !value_is_integral(&value))
			continue;
		if (!condition.size && !condition.is_unsigned &&
		    value.type->format == FORMAT_DECLARED) {
			condition.size = value.type->size;
			condition.is_unsigned = value.kind != VALUE_SIGNED;
		}
		return condition_holds(&condition, value.natural);
	}
	return true;
}

// The action for one call, which is about to be opened, where its function alone does not tell.
static __attribute__((noinline)) struct action action_of_call(struct sieve *sieve,
							      const struct event *event,
							      const struct event *values)
{
	const struct treatment *treatment = &sieve->rules->treatments.items[event->function];
	const struct function *function = &sieve->rules->catalog->functions.items[event->function];
	struct sieve_call *call = &sieve->calls.items[sieve->calls.count];
	struct action action = treatment->action;

	if (action.flags & ACTION_CONDITION)
		action = action_if(action, meets_condition(sieve, treatment, event, values));
	if (action.flags & ACTION_SIZE)
		call->least_size = treatment->least_size;
	else
		call->least_size = sieve->calls.count && event->kind != EVENT_ATTACH ?
					   call[-1].least_size :
					   sieve->rules->filters->options.least_size;
	if (function->size < call->least_size && function_has_size(function))
		action.flags |= ACTION_HIDE;
	return action;
}

static _inlined_ void open_call(struct sieve *sieve, const struct event *event,
				const struct event *values, struct events *out)
{
	const struct filters *filters = sieve->rules->filters;
	const struct treatment *treatment = &sieve->rules->treatments.items[event->function];
	size_t depth = sieve->calls.count;
	bool is_fiber = event->kind == EVENT_ATTACH; // a stack of its own
	struct scope scope = filters_outermost_scope(filters);
	uint64_t threshold = filters->options.threshold;

	array_reserve(&sieve->calls, depth + 1);

	struct sieve_call *call = &sieve->calls.items[depth];

	if (likely(depth && !is_fiber)) {
		scope = call[-1].scope;
		threshold = call[-1].threshold;
	}

	struct action action = unlikely(filters->actions & (ACTION_CONDITION | ACTION_SIZE)) ?
				       action_of_call(sieve, event, values) :
				       treatment->action;
	enum scope_verdict verdict =
		is_fiber ? SCOPE_SHOWN : scope_enter(&scope, action, filters_depth_limit(filters));
	uint32_t actions = verdict == SCOPE_IGNORED || is_fiber ? 0 : action.flags;

	if (unlikely(actions)) {
		if (event->kind != EVENT_ENTRY)
			actions &= ~(ACTIONS_SWITCHING | ACTION_BACKTRACE);
		if (actions & ACTION_TIME)
			threshold = treatment->threshold;
		if (actions & ACTIONS_SWITCHING)
			fire_switches(sieve, actions, out);
	}

	bool on = is_on(sieve);

	call->opening.time = sieve->time;
	call->opening.value = event->kind == EVENT_ENTRY ? 0 : event->value;
	call->opening.function = event->function;
	call->opening.kind = event->kind;
	call->scope = scope;
	call->threshold = threshold;
	call->actions = actions;
	call->in_scope = verdict == SCOPE_SHOWN;
	call->began_on = on;
	sieve->calls.count++;

	if (verdict == SCOPE_SHOWN && on && !is_fiber) {
		bool is_wanted = !threshold && !(filters->actions & ACTION_CALLER);

		if (is_wanted && likely(sieve->passed == depth && !actions)) {
			if (values)
				give_note(sieve, values, out);
			events_append(out, sieve->time, event->kind, event->function,
				      call->opening.value);
			sieve->passed++;
			return;
		}
		if (values)
			hold_note(sieve, values);
		if (is_wanted)
			pass_open_calls(sieve, out);
	}
	if (unlikely(actions & ACTION_FINISH))
		end_stream(sieve, out);
}

void sieve_follow_new_rules(struct sieve *sieve)
{
	const struct filters *filters = sieve->rules->filters;

	array_for_each(call, &sieve->calls) {
		const struct treatment *treatment =
			&sieve->rules->treatments.items[call->opening.function];
		bool is_fiber = call->opening.kind == EVENT_ATTACH;
		bool is_outermost = is_fiber || call == sieve->calls.items;
		// Its arguments are gone, so a condition hides nothing.
		struct action action = treatment->action;

		if (action.flags & ACTION_CONDITION)
			action = action_if(action, !(action.flags & ACTION_NOTRACE));
		call->scope = is_outermost ? filters_outermost_scope(filters) : call[-1].scope;
		call->threshold = is_outermost ? filters->options.threshold : call[-1].threshold;
		call->least_size = is_outermost ? filters->options.least_size : call[-1].least_size;
		if (is_fiber || scope_enter(&call->scope, action, filters_depth_limit(filters)) ==
					SCOPE_IGNORED)
			continue;
		if (action.flags & ACTION_TIME)
			call->threshold = treatment->threshold;
		if (action.flags & ACTION_SIZE)
			call->least_size = treatment->least_size;
	}
}

// Runs the stream's clock slower, by what the hooks on either side of each interval cost.
static void compensate(struct sieve *sieve, const struct event *event)
{
	uint64_t before = 0, after = 0;

	if (event->kind == EVENT_ENTRY || event->kind == EVENT_EXIT) {
		uint32_t function = event->kind == EVENT_ENTRY ?
					    event->function :
					    array_last(&sieve->calls)->opening.function;
		bool paired = sieve->rules->catalog->functions.items[function].kind ==
			      FUNCTION_PAIRED;
		const struct overhead *overhead = &sieve->rules->overheads[paired];
		uint64_t inside = overhead->inside / 2;
		uint64_t outside = subtract_or_zero(overhead->whole, overhead->inside) / 2;

		if (!function_is_kernels(&sieve->rules->catalog->functions.items[function])) {
			before = event->kind == EVENT_ENTRY ? outside : inside;
			after = event->kind == EVENT_ENTRY ? inside : outside;
		}
	}

	uint64_t interval = event->time - sieve->real_time;
	uint64_t debt = sieve->debt + before, paid = MIN(interval, debt / 1000);

	sieve->time += interval - paid;
	sieve->debt = MIN(debt - paid * 1000, MOST_DEBT) + after;
}

static inline void advance_to(struct sieve *sieve, const struct event *event)
{
	const struct events *switches = &sieve->rules->switches;

	if (sieve->rules->compensate)
		compensate(sieve, event);
	else
		sieve->time = event->time;
	sieve->real_time = event->time;
	while (sieve->next_switch < switches->count &&
	       switches->items[sieve->next_switch].time < event->time)
		sieve->off = switches->items[sieve->next_switch++].kind == EVENT_TRACE_OFF;
}

// A point passes if the call that it happened in does.
static void take_point(struct sieve *sieve, const struct event *point, struct events *out)
{
	if (!is_on(sieve) || (sieve->calls.count && !array_last(&sieve->calls)->in_scope))
		return;
	if (sieve->passed == sieve->calls.count)
		give_note(sieve, point, out);
	else
		hold_note(sieve, point);
}

// Takes the event that the values belong to as well. False if none follows.
static bool take_values(struct sieve *sieve, const struct event *values, const struct event *end,
			struct events *out)
{
	const struct event *event = values + 1;

	if (event == end || event->time != values->time ||
	    (event->kind != EVENT_ENTRY && event->kind != EVENT_EXIT))
		return false;
	advance_to(sieve, event);
	if (event->kind == EVENT_ENTRY)
		open_call(sieve, event, values, out);
	else
		close_call(sieve, EVENT_EXIT, values, out);
	return true;
}

void sieve_process(struct sieve *sieve, const struct event *events, size_t count,
		   struct events *out)
{
	held_notes_take_back(&sieve->held);
	if (unlikely(sieve->rules->kernel.is_active)) {
		kernel_sieve_process(&sieve->kernel, sieve->rules, events, count);
		events = sieve->kernel.passed.items ?: events;
		count = sieve->kernel.passed.count;
	}
	for (const struct event *event = events; event < events + count && !sieve->ended; event++) {
		if (unlikely(event->time > sieve->rules->stop)) {
			uint64_t stop = MAX(sieve->rules->stop, sieve->real_time);

			advance_to(sieve, &(struct event){ .time = stop, .kind = EVENT_CUT });
			end_stream(sieve, out);
			return;
		}
		advance_to(sieve, event);
		if (event_closes(event->kind)) {
			close_call(sieve, event->kind, NULL, out);
		} else if (event_opens(event->kind)) {
			open_call(sieve, event, NULL, out);
		} else if (event->kind == EVENT_VALUES) {
			event += take_values(sieve, event, events + count, out);
		} else if (event->kind == EVENT_POINT) {
			take_point(sieve, event, out);
		} else if (event->kind == EVENT_UNMET) {
			sieve->unmet = true;
		} else if (event->kind != EVENT_LOST) {
			sieve->off = event->kind == EVENT_TRACE_OFF;
		} else if (is_on(sieve)) {
			pass_open_calls(sieve, out);
			array_push(out, (struct event){ sieve->time, event->value, 0, EVENT_LOST });
		}
	}
}
