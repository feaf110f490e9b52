#include "analysis/held_notes.h"

#include "trace/note.h"

struct held_note {
	size_t depth;
	uint64_t time;
	size_t start, size; // in `bytes`
};

void held_notes_deinit(struct held_notes *held)
{
	held_notes_take_back(held);
	array_free(&held->lent);
	array_free(&held->notes);
	buffer_deinit(&held->bytes);
}

void held_notes_add(struct held_notes *held, size_t depth, const struct event *note)
{
	struct bytes bytes = note_bytes(note);

	array_push(&held->notes,
		   (struct held_note){ depth, note->time, held->bytes.count, bytes_left(&bytes) });
	buffer_put_bytes(&held->bytes, bytes.at, bytes_left(&bytes));
}

void held_notes_drop(struct held_notes *held, size_t depth)
{
	while (held->notes.count && array_last(&held->notes)->depth >= depth)
		held->bytes.count = held->notes.items[--held->notes.count].start;
}

// False if the next note is not of that call and kind.
static bool release_one(struct held_notes *held, size_t depth, uint32_t kind, uint64_t earliest,
			struct events *out)
{
	if (held->released == held->notes.count)
		return false;

	const struct held_note *note = &held->notes.items[held->released];
	struct event event =
		note_event(MAX(note->time, earliest), held->bytes.items + note->start, note->size);

	if (note->depth != depth || event.kind != kind)
		return false;
	array_push(&held->lent, memcpy(xreallocarray(NULL, note->size, 1),
				       held->bytes.items + note->start, note->size));
	event.value = (uintptr_t)*array_last(&held->lent);
	array_push(out, event);
	held->released++;
	return true;
}

void held_notes_release(struct held_notes *held, size_t depth, const struct event *opening,
			struct events *out)
{
	release_one(held, depth, EVENT_VALUES, opening->time, out);
	array_push(out, *opening);
	while (release_one(held, depth, EVENT_POINT, opening->time, out))
		;
	if (held->released == held->notes.count)
		held->released = held->notes.count = held->bytes.count = 0;
}

void held_notes_take_back(struct held_notes *held)
{
	while (held->lent.count)
		free(held->lent.items[--held->lent.count]);
}
