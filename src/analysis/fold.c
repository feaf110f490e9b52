#include "analysis/fold.h"

#include "trace/note.h"

enum { MOST_BYTES = 8 << 20 };

struct held_step {
	struct event event;
	struct call call;
	uint64_t number; // in the walk; a run's steps all have its first one, and so stay together
	uint64_t repeats;
	uint32_t stream, depth, fiber_depth;
	uint32_t note_start, note_size; // in its lane's notes
	uint32_t opening; // in an entry: the `open` of its lane before it
	uint32_t span; // in an exit: how many steps its call has, or 0 if it cannot be folded
	bool has_call;
};

// The held steps of one stream.
struct lane {
	ARRAY(struct held_step) steps;
	struct buffer notes;
	uint32_t open; // the innermost held call that is still open: its index, plus one
};

struct fold {
	size_t lane_count;
	struct lane *lanes;
	size_t bytes;
	uint64_t next_number;
	ARRAY(const struct held_step *) leaving; // the last first
	struct event note;
};

struct fold *fold_create(const struct selection *selection)
{
	struct fold *fold = xcalloc(1, sizeof(*fold));

	fold->lane_count = selection->trace->catalog.streams.count;
	fold->lanes = xcalloc(fold->lane_count, sizeof(*fold->lanes));
	return fold;
}

static void empty_lanes(struct fold *fold)
{
	for (struct lane *lane = fold->lanes; lane < fold->lanes + fold->lane_count; lane++) {
		array_free(&lane->steps);
		buffer_deinit(&lane->notes);
		lane->open = 0;
	}
}

void fold_free(struct fold *fold)
{
	empty_lanes(fold);
	array_free(&fold->leaving);
	free(fold->lanes);
	free(fold);
}

static bool are_alike(const struct lane *lane, const struct held_step *a, const struct held_step *b,
		      size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (a[i].event.kind != b[i].event.kind ||
		    a[i].call.function != b[i].call.function ||
		    (i && a[i].repeats != b[i].repeats) || a[i].note_size != b[i].note_size ||
		    a[i].event.kind == EVENT_LOST ||
		    (a[i].event.kind == EVENT_ATTACH && a[i].call.fiber != b[i].call.fiber))
			return false;
		if (a[i].note_size &&
		    memcmp(lane->notes.items + a[i].note_start, lane->notes.items + b[i].note_start,
			   a[i].note_size) != 0)
			return false;
	}
	return true;
}

// The lane's last step closes the call that `opening` opened.
static void fold_call(struct fold *fold, struct lane *lane, struct held_step *opening)
{
	struct held_step *closing = array_last(&lane->steps);
	size_t span = closing + 1 - opening;

	if (opening->event.kind != EVENT_ENTRY || closing->event.kind != EVENT_EXIT)
		return;
	closing->span = span;
	if (opening == lane->steps.items || opening[-1].span != span ||
	    !are_alike(lane, opening - span, opening, span))
		return;

	struct held_step *first = opening - span;

	first->repeats++;
	for (size_t i = 1; i < span; i++) {
		first[i].number = first->number;
		if (event_closes(first[i].event.kind))
			first[i].call.start -= opening[i].event.time - opening[i].call.start;
	}
	fold->bytes -= span * sizeof(*opening) + lane->notes.count - opening->note_start;
	lane->notes.count = opening->note_start;
	lane->steps.count -= span;
}

bool fold_add(struct fold *fold, const struct step *step)
{
	struct lane *lane = &fold->lanes[step->stream];
	struct bytes note = step->note ? note_bytes(step->note) : (struct bytes){};

	array_push(&lane->steps, (struct held_step){
					 .event = *step->event,
					 .call = step->call ? *step->call : (struct call){},
					 .number = fold->next_number++,
					 .repeats = 1,
					 .stream = step->stream,
					 .depth = step->depth,
					 .fiber_depth = step->fiber_depth,
					 .note_start = lane->notes.count,
					 .note_size = bytes_left(&note),
					 .opening = lane->open,
					 .has_call = step->call,
				 });
	if (step->note)
		buffer_put_bytes(&lane->notes, note.at, bytes_left(&note));
	fold->bytes += sizeof(struct held_step) + bytes_left(&note);
	if (event_opens(step->event->kind)) {
		lane->open = lane->steps.count;
	} else if (event_closes(step->event->kind) && lane->open) {
		struct held_step *opening = &lane->steps.items[lane->open - 1];

		lane->open = opening->opening;
		fold_call(fold, lane, opening);
	}
	return fold->bytes >= MOST_BYTES;
}

static int compare_last_first(const void *left, const void *right)
{
	const struct held_step *a = *(struct held_step *const *)left;
	const struct held_step *b = *(struct held_step *const *)right;

	return compare_values(b->number, a->number) ?: compare_values(b, a);
}

bool fold_take(struct fold *fold, struct step *step, uint64_t *repeats)
{
	if (fold->bytes) {
		for (size_t i = 0; i < fold->lane_count; i++) {
			array_for_each(held, &fold->lanes[i].steps)
				array_push(&fold->leaving, held);
		}
		array_sort(&fold->leaving, compare_last_first);
		fold->bytes = 0;
	}
	if (!fold->leaving.count) {
		empty_lanes(fold);
		return false;
	}

	const struct held_step *held = fold->leaving.items[--fold->leaving.count];

	*repeats = held->repeats;
	*step = (struct step){ .event = &held->event,
			       .stream = held->stream,
			       .call = held->has_call ? &held->call : NULL,
			       .depth = held->depth,
			       .fiber_depth = held->fiber_depth };
	if (held->note_size) {
		fold->note = note_event(held->event.time,
					fold->lanes[held->stream].notes.items + held->note_start,
					held->note_size);
		step->note = &fold->note;
	}
	return true;
}
