#include "trace/note.h"

void note_put_string(struct buffer *note, const void *text, size_t length, bool is_cut)
{
	note_put_number(note, length << 2 | (is_cut ? STRING_CUT : STRING_WHOLE));
	buffer_put_bytes(note, text, length);
}

void note_put_missing_string(struct buffer *note, uint64_t address)
{
	note_put_number(note, address ? STRING_UNREADABLE : STRING_NULL);
	if (address)
		note_put_number(note, address);
}

void note_put_pointer(struct buffer *note, uint64_t address, const char *symbol)
{
	note_put_number(note, address);
	buffer_put_string(note, symbol);
}

// Its length comes first, and mostly takes one byte.
size_t note_begin_group(struct buffer *note)
{
	note_put_number(note, 0);
	return note->count;
}

void note_end_group(struct buffer *note, size_t start)
{
	uint8_t length[NUMBER_MAX_BYTES];
	size_t size = note->count - start, extra = encode_number(length, size) - length - 1;

	if (extra) {
		array_extend(note, note->count + extra);
		memmove(note->items + start + extra, note->items + start, size);
	}
	memcpy(note->items + start - 1, length, extra + 1);
}
