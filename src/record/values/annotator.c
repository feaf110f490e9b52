#include "record/values/annotator.h"

#include <errno.h>

#include "base/log.h"
#include "trace/allocation.h"
#include "trace/note.h"

struct open_reading {
	size_t depth;
	uint32_t function;
	uint32_t kind;
	uint64_t numbers[READING_WORDS - 1];
};

void annotator_deinit(struct annotator *annotator)
{
	buffer_deinit(&annotator->notes);
	array_free(&annotator->unplaced);
	array_free(&annotator->readings);
}

// The buffer may still move.
static void give_bytes(struct annotator *annotator, size_t start, size_t end, uint32_t kind,
		       uint64_t time, struct events *out)
{
	if (start == end)
		return;
	array_push(&annotator->unplaced, out->count);
	events_append(out, time, kind, end - start, start);
}

static void give_note(struct annotator *annotator, size_t start, uint32_t kind, uint64_t time,
		      struct events *out)
{
	give_bytes(annotator, start, annotator->notes.count, kind, time, out);
}

void annotator_end_batch(struct annotator *annotator, struct events *events)
{
	array_for_each(index, &annotator->unplaced)
		events->items[*index].value += (uintptr_t)annotator->notes.items;
	annotator->unplaced.count = annotator->notes.count = 0;
}

static void warn_of_reading(struct captures *captures, enum reading_kind kind, int failure)
{
	static const char *const names[READING_KINDS] = READING_NAMES;

	if (captures->failed_readings & 1U << kind)
		return;
	captures->failed_readings |= 1U << kind;
	log_warning("read=%s is left out: %s", names[kind], strerror(failure));
	if (kind < READING_CYCLES)
		log_detail("the program needs /proc, and a free descriptor");
	else if (failure == EACCES || failure == EPERM)
		log_detail("counters need kernel.perf_event_paranoid of 2 or less, or CAP_PERFMON");
	else if (failure == ENOENT || failure == EOPNOTSUPP || failure == ENODEV)
		log_detail("this CPU or virtual machine has no such counter; try read=task-clock");
}

// `since` is NULL for the reading itself.
static void give_reading(struct annotator *annotator, const struct open_reading *reading,
			 const struct open_reading *since, uint64_t time, struct events *out)
{
	const struct captures *captures = annotator->captures;
	uint32_t type =
		(since ? captures->difference_types : captures->reading_types)[reading->kind];
	uint64_t scale = reading->kind == READING_STATM ? getpagesize() / 1024 : 1;
	size_t start = annotator->notes.count;

	note_begin(&annotator->notes, NOTE_POINT, type);
	for (size_t i = 0; i < captures->rules->catalog->types.items[type].members.count; i++)
		note_put_signed(
			&annotator->notes,
			(int64_t)((reading->numbers[i] - (since ? since->numbers[i] : 0)) * scale));
	give_note(annotator, start, EVENT_POINT, time, out);
}

static const struct open_reading *find_reading(const struct annotator *annotator,
					       const struct open_reading *like)
{
	for (size_t i = annotator->readings.count; i--;) {
		const struct open_reading *reading = &annotator->readings.items[i];

		if (reading->depth < like->depth)
			break;
		if (reading->depth == like->depth && reading->function == like->function &&
		    reading->kind == like->kind)
			return reading;
	}
	return NULL;
}

void annotator_forget(struct annotator *annotator, size_t depth)
{
	while (annotator->readings.count && array_last(&annotator->readings)->depth >= depth)
		annotator->readings.count--;
}

// An exit whose entry was not seen in this stream gets the reading itself.
static void give_readings(struct annotator *annotator, struct raw_values values, unsigned kinds,
			  bool is_exit, uint64_t time, struct events *out)
{
	const uint64_t *words = values.words.at, *end = words + values.words.count;

	if (!is_exit)
		annotator_forget(annotator, values.depth);
	for (; kinds && end - words >= READING_WORDS; kinds &= kinds - 1, words += READING_WORDS) {
		struct open_reading reading = { values.depth, values.function,
						__builtin_ctz(kinds) };

		if (words[0]) {
			warn_of_reading(annotator->captures, reading.kind, (int)words[0]);
			continue;
		}
		memcpy(reading.numbers, words + 1, sizeof(reading.numbers));
		give_reading(annotator, &reading,
			     is_exit ? find_reading(annotator, &reading) : NULL, time, out);
		if (!is_exit)
			array_push(&annotator->readings, reading);
	}
	if (is_exit)
		annotator_forget(annotator, values.depth);
}

static void give_callsite(struct annotator *annotator, uint64_t return_address, uint64_t time,
			  struct events *out)
{
	struct captures *captures = annotator->captures;
	const char *place =
		callsites_describe(&captures->callsites, annotator->image, return_address);
	size_t start = annotator->notes.count;

	note_begin(&annotator->notes, NOTE_POINT, captures->callsite_type);
	note_put_number(&annotator->notes, return_address);
	note_put_string(&annotator->notes, place, strlen(place), false);
	give_note(annotator, start, EVENT_POINT, time, out);
}

static inline const struct function_captures *plans_of(const struct annotator *annotator,
						       uint32_t function)
{
	const struct captures *captures = annotator->captures;

	return function < captures->functions.count ? captures->functions.items[function] : NULL;
}

static inline bool extract(struct annotator *annotator, const struct extraction *extraction,
			   struct raw_values *values)
{
	return extraction_run(extraction, &values->words, &annotator->captures->pointers,
			      annotator->image, &annotator->notes);
}

// Leaves the words at the readings. Gives the argument that `tested` names, if it is an integer.
static const uint64_t *extract_method(struct annotator *annotator,
				      const struct method_extraction *extraction, unsigned readings,
				      unsigned tested, struct raw_words *words)
{
	size_t count = subtract_or_zero(words->count,
					(size_t)__builtin_popcount(readings) * READING_WORDS);
	struct raw_words values = { words->at, count };

	*words = (struct raw_words){ words->at + count, words->count - count };
	return method_extraction_run(extraction, values, tested, &annotator->captures->method_types,
				     &annotator->notes);
}

static void enter_method(struct annotator *annotator, const struct function_captures *plans,
			 struct raw_values *values, uint64_t time, struct events *out)
{
	size_t start = annotator->notes.count;
	const uint64_t *tested = extract_method(annotator, &plans->method_entry,
						plans->entry.plan.readings,
						plans->condition.argument, &values->words);

	if (plans->condition.argument && annotator->marks_conditions &&
	    !(tested && condition_holds(&plans->condition, *tested)))
		events_append(out, time, EVENT_UNMET, 0, 0);
	give_note(annotator, start, EVENT_VALUES, time, out);
	events_append(out, time, EVENT_ENTRY, values->function, 0);
	give_readings(annotator, *values, plans->entry.plan.readings, false, time, out);
}

void annotator_enter(struct annotator *annotator, struct raw_values *values, uint64_t time,
		     struct events *out)
{
	const struct function_captures *plans = plans_of(annotator, values->function);

	if (plans && plans->is_method) {
		enter_method(annotator, plans, values, time, out);
		return;
	}

	const uint64_t *registers = values->words.at;
	size_t start = annotator->notes.count;
	bool is_whole = plans && extract(annotator, &plans->entry, values);

	if (unlikely(is_whole && plans->condition.argument) && annotator->marks_conditions &&
	    plans->entry.plan.integers &&
	    !condition_holds(&plans->condition, registers[plans->condition.argument - 1]))
		events_append(out, time, EVENT_UNMET, 0, 0);
	give_note(annotator, start, EVENT_VALUES, time, out);
	events_append(out, time, EVENT_ENTRY, values->function, 0);
	if (likely(!is_whole || !plans->entry.plan.readings))
		return;
	if ((plans->entry.plan.readings & READS_CALLSITE) && values->words.count)
		give_callsite(annotator, values->words.at[values->words.count - 1], time, out);
	give_readings(annotator, *values, plans->entry.plan.readings & ~READS_CALLSITE, false, time,
		      out);
}

void annotator_exit(struct annotator *annotator, struct raw_values *values, uint64_t time,
		    struct events *out)
{
	const struct function_captures *plans = plans_of(annotator, values->function);
	size_t start = annotator->notes.count;
	bool is_whole = plans && (plans->is_method || extract(annotator, &plans->exit, values));

	if (plans && plans->is_method)
		extract_method(annotator, &plans->method_exit, plans->exit.plan.readings, 0,
			       &values->words);

	size_t end = annotator->notes.count;

	if (unlikely(is_whole && plans->exit.plan.readings))
		give_readings(annotator, *values, plans->exit.plan.readings, true, time, out);
	give_bytes(annotator, start, end, EVENT_VALUES, time, out);
	events_append(out, time, EVENT_EXIT, 0, 0);
}

void annotator_watch(struct annotator *annotator, uint64_t index, uint64_t value, uint64_t time,
		     struct events *out)
{
	uint32_t type = index <= WATCH_CPU ? annotator->captures->watch_types[index] : 0;
	size_t start = annotator->notes.count;

	if (!type)
		return;
	note_begin(&annotator->notes, NOTE_POINT, type);
	note_put_number(&annotator->notes, value);
	give_note(annotator, start, EVENT_POINT, time, out);
}

void annotator_allocation(struct annotator *annotator, uint64_t value, uint64_t time,
			  struct events *out)
{
	const struct captures *captures = annotator->captures;
	uint64_t id = value >> ALLOCATION_SIZE_BITS;
	size_t start = annotator->notes.count;

	if (!id || id >= captures->object_types.count)
		return;
	allocation_put(&annotator->notes, captures->object_types.items[id],
		       value - (id << ALLOCATION_SIZE_BITS));
	give_note(annotator, start, EVENT_POINT, time, out);
}
