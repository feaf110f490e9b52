// A thread is in the kernel or in its own code, never in both. But its own times come from the
// cycle counter, so the two can seem to overlap a little; and the kernel may have dropped records.
#include "trace/kernel/weaver.h"

#include "trace/note.h"

enum {
	// An overlap of more nanoseconds than this means that records are missing.
	MOST_SKEW = 20 * 1000,
	// No kernel nests deeper, so that a larger depth is damage.
	DEEPEST = 1024,
	// A wait for the recorder of fewer nanoseconds is left out, or a line would come before the
	// first call of every interpreted function. A longer one would falsify the self time.
	BRIEF_WAIT = 1000 * 1000,
};

void weaver_trim(struct weaver *weaver, size_t most)
{
	struct kernel_records *queue = &weaver->queue;

	for (; queue->count - weaver->next > most; weaver->next++)
		kernel_record_deinit(&queue->items[weaver->next]);
	if (!weaver->next || weaver->next < queue->count / 2)
		return;
	queue->count -= weaver->next;
	memmove(queue->items, queue->items + weaver->next, queue->count * sizeof(*queue->items));
	weaver->asleep_from = subtract_or_zero(weaver->asleep_from, weaver->next);
	weaver->next = 0;
}

static void free_notes(struct weaver *weaver)
{
	while (weaver->notes.count)
		free(weaver->notes.items[--weaver->notes.count]);
}

void weaver_deinit(struct weaver *weaver)
{
	weaver_trim(weaver, 0);
	free_notes(weaver);
	array_free(&weaver->queue);
	array_free(&weaver->open);
	array_free(&weaver->moves);
	array_free(&weaver->notes);
	array_free(&weaver->spare);
}

// The scheduler calls a few functions after it has reported a switch, and a few before it reports
// the return. The thread was away during the longest gap among them: bring the two records there.
static void close_up(struct kernel_record *off, struct kernel_record *on)
{
	struct kernel_record *before = off, first = *off, last = *on;

	for (struct kernel_record *record = off + 1; record < on; record++) {
		if (record[1].time - record->time > before[1].time - before->time)
			before = record;
	}
	first.time = before->time;
	last.time = before[1].time;
	memmove(off, off + 1, (before - off) * sizeof(*off));
	memmove(before + 2, before + 1, (on - before - 1) * sizeof(*off));
	before[0] = first;
	before[1] = last;
}

void weaver_add(struct weaver *weaver, const struct kernel_record *record)
{
	struct kernel_records *queue = &weaver->queue;

	array_push(queue, *record);
	if (record->kind == KERNEL_ON && weaver->asleep_from > weaver->next)
		close_up(&queue->items[weaver->asleep_from - 1], array_last(queue));
	if (record->kind == KERNEL_ON || record->kind == KERNEL_OFF)
		weaver->asleep_from = record->kind == KERNEL_OFF ? queue->count : 0;
}

static void give(struct weaver *weaver, uint32_t kind, uint32_t function)
{
	events_append(&weaver->spare, weaver->time, kind, function, 0);
}

// Takes over the note.
static void give_note(struct weaver *weaver, uint64_t time, struct buffer note)
{
	array_push(&weaver->notes, note.items);
	array_push(&weaver->spare, note_event(time, note.items, note.count));
}

// `text` may be NULL.
static void give_point(struct weaver *weaver, enum kernel_point point, const char *text)
{
	struct buffer note = {};

	kernel_names_begin_point(weaver->names, point, &note);
	if (text)
		note_put_string(&note, text, strlen(text), false);
	give_note(weaver, weaver->time, note);
}

static void close_from(struct weaver *weaver, uint32_t depth, uint32_t kind)
{
	for (; weaver->open.count && *array_last(&weaver->open) >= depth; weaver->open.count--)
		give(weaver, kind, 0);
}

static void open_call(struct weaver *weaver, uint32_t depth, uint32_t function)
{
	close_from(weaver, depth, EVENT_LEAVE);
	array_push(&weaver->open, depth);
	give(weaver, EVENT_ENTRY, function);
}

static void close_call(struct weaver *weaver, uint32_t depth)
{
	close_from(weaver, depth + 1, EVENT_LEAVE);
	close_from(weaver, depth, EVENT_EXIT);
}

// NULL if none waits.
static const struct kernel_record *peek(const struct weaver *weaver, size_t ahead)
{
	size_t at = weaver->next + ahead;

	return at < weaver->queue.count ? &weaver->queue.items[at] : NULL;
}

static const struct kernel_record *advance(struct weaver *weaver)
{
	const struct kernel_record *record = &weaver->queue.items[weaver->next++];

	weaver->time = MAX(weaver->time, record->time);
	if (record->cpu != NO_CPU && record->cpu + 1U != weaver->cpu) {
		weaver->cpu = record->cpu + 1;
		array_push(&weaver->moves, (struct cpu_move){ weaver->time, record->cpu });
	}
	return record;
}

// Outside every call it is two points, which a reader passes over at no cost.
static void take_switch(struct weaver *weaver, bool preempted)
{
	bool is_inside = weaver->user_depth || weaver->open.count;
	bool returns = peek(weaver, 0) && peek(weaver, 0)->kind == KERNEL_ON;

	if (!returns && (!weaver->is_ending || peek(weaver, 0)))
		return;

	enum off_reason reason = preempted ? OFF_PREEMPTED : OFF_ASLEEP;

	if (returns && peek(weaver, 0)->detail == OFF_FOR_RECORDER) {
		if (!is_inside || peek(weaver, 0)->time < weaver->time + BRIEF_WAIT)
			return;
		reason = OFF_FOR_RECORDER;
	}
	if (is_inside)
		open_call(weaver, DEEPEST, kernel_names_schedule(weaver->names, reason));
	else
		give_point(weaver, preempted ? POINT_SCHED_OUT_PREEMPTED : POINT_SCHED_OUT, NULL);
	if (!returns)
		return;
	advance(weaver);
	if (is_inside)
		close_call(weaver, DEEPEST);
	else
		give_point(weaver, POINT_SCHED_IN, NULL);
}

static void take_record(struct weaver *weaver)
{
	const struct kernel_record *record = advance(weaver);
	struct buffer note = {};

	switch (record->kind) {
	case KERNEL_ENTRY:
		if (record->detail < DEEPEST)
			open_call(weaver, record->detail,
				  kernel_names_function(weaver->names, record->address));
		break;
	case KERNEL_EXIT:
		close_call(weaver, MIN(record->detail, DEEPEST));
		break;
	case KERNEL_SYSCALL:
		open_call(weaver, 0, kernel_names_syscall(weaver->names, record->detail));
		break;
	case KERNEL_SYSCALL_EXIT:
		close_call(weaver, 0);
		break;
	case KERNEL_OFF:
		take_switch(weaver, record->detail);
		break;
	case KERNEL_TASK_NEW:
	case KERNEL_TASK_EXIT:
		give_point(weaver,
			   record->kind == KERNEL_TASK_NEW ? POINT_TASK_NEW : POINT_TASK_EXIT,
			   NULL);
		break;
	case KERNEL_TASK_NAME:
		give_point(weaver, POINT_TASK_NAME, record->data);
		break;
	case KERNEL_TRACEPOINT:
		if (kernel_names_put_tracepoint(weaver->names,
						bytes_over(record->data, record->detail), &note))
			give_note(weaver, weaver->time, note);
		break;
	default:
		break;
	}
	kernel_record_deinit(record);
}

static bool ends(const struct kernel_record *opening, const struct kernel_record *record)
{
	if (opening->kind == KERNEL_ENTRY)
		return record->kind == KERNEL_EXIT && record->detail <= opening->detail;
	return record->kind == (opening->kind == KERNEL_OFF ? KERNEL_ON : KERNEL_SYSCALL_EXIT);
}

// Whether the next record begins something that holds `time`, and nearer its start than its end.
static bool begins_just_before(const struct weaver *weaver, uint64_t time, uint64_t most_skew)
{
	const struct kernel_record *opening = peek(weaver, 0), *record;
	uint64_t lead = time - opening->time;

	if (lead > most_skew || (opening->kind != KERNEL_ENTRY && opening->kind != KERNEL_SYSCALL &&
				 opening->kind != KERNEL_OFF))
		return false;
	for (size_t i = 1; (record = peek(weaver, i)) && record->time <= time + lead; i++) {
		if (ends(opening, record))
			return false;
	}
	return true;
}

// Whether the record shows that the end of the open calls was lost.
static bool begins_anew(const struct weaver *weaver, const struct kernel_record *record)
{
	return record->kind == KERNEL_SYSCALL ||
	       (record->kind == KERNEL_ENTRY && record->detail <= weaver->open.items[0]);
}

// Takes the records that come before an event of the thread's own. Returns the time for that.
static uint64_t catch_up(struct weaver *weaver, uint64_t time)
{
	uint64_t most_skew = weaver->has_estimates ? INT64_MAX : MOST_SKEW;

	for (const struct kernel_record *record; (record = peek(weaver, 0));) {
		const struct kernel_record *after = peek(weaver, 1);

		if (weaver->is_ending) {
			take_record(weaver);
			continue;
		}

		bool goes_on = weaver->open.count && !begins_anew(weaver, record);

		if (record->time >= time + (goes_on ? most_skew : 0))
			break;
		if (!weaver->open.count && begins_just_before(weaver, time, most_skew))
			return MAX(weaver->time, record->time);
		if (record->kind == KERNEL_OFF && after && after->time > time + most_skew)
			weaver->next++;
		else
			take_record(weaver);
	}
	weaver->time = MAX(weaver->time, time);
	close_from(weaver, 0, weaver->is_ending ? EVENT_CUT : EVENT_LEAVE);
	return weaver->time;
}

static void exchange(struct weaver *weaver, struct events *events)
{
	struct events woven = weaver->spare;

	weaver->spare = *events;
	weaver->spare.count = 0;
	*events = woven;
}

void weaver_weave_slowly(struct weaver *weaver, size_t depth, struct events *events, uint64_t until)
{
	free_notes(weaver);
	weaver->user_depth = depth;
	array_for_each(event, events) {
		// Values and their event stay together.
		if (event == events->items || event[-1].kind != EVENT_VALUES)
			weaver->time = likely(event->time < weaver_quiet_until(weaver) &&
					      !weaver->is_ending) ?
					       MAX(weaver->time, event->time) :
					       catch_up(weaver, event->time);
		events_append(&weaver->spare, weaver->time, event->kind, event->function,
			      event->value);
		weaver->user_depth += event_opens(event->kind);
		weaver->user_depth -= event_closes(event->kind);
	}
	if (weaver->is_ending)
		catch_up(weaver, weaver->time);
	while (peek(weaver, 0) && peek(weaver, 0)->time < until &&
	       weaver->next + 1 != weaver->asleep_from)
		take_record(weaver);
	weaver_trim(weaver, SIZE_MAX);
	exchange(weaver, events);
}

void weaver_repeat_cpu(struct weaver *weaver)
{
	free_notes(weaver);
	if (weaver->cpu && !weaver->moves.count)
		array_push(&weaver->moves, (struct cpu_move){ weaver->time, weaver->cpu - 1 });
}

void weaver_cut(struct weaver *weaver, uint32_t kind, struct events *events)
{
	for (; weaver->open.count; weaver->open.count--)
		events_append(events, weaver->time, kind, 0, 0);
	weaver->cpu = 0;
}

void weaver_add_cpus_slowly(struct weaver *weaver, struct events *events)
{
	const struct cpu_move *move = weaver->moves.items, *end = move + weaver->moves.count;

	if (move->time > array_last(events)->time)
		return;
	array_for_each(event, events) {
		for (; move < end && move->time <= event->time; move++) {
			struct buffer note = {};

			kernel_names_begin_point(weaver->names, POINT_CPU, &note);
			note_put_number(&note, move->cpu);
			give_note(weaver, move->time, note);
		}
		array_push(&weaver->spare, *event);
	}
	weaver->moves.count = end - move;
	memmove(weaver->moves.items, move, weaver->moves.count * sizeof(*move));
	exchange(weaver, events);
}
