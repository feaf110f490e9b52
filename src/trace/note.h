// Building a note: the values of an entry or an exit, or a point event. trace/values.h reads one.
//
// A note has a struct type, from trace_writer_add_type(). Begin it, put one value for each member
// in the form that the member's kind asks for, and make an event of it:
//
//	note_begin(&note, NOTE_VALUES, arguments_type);
//	note_put_signed(&note, 42);
//	note_put_string(&note, "text", 4, false);
//	events[0] = note_event(time, note.items, note.count); // events[1] is the entry
#pragma once

#include "base/bytes.h"
#include "trace/event.h"

// The values are part of the trace format.
enum note_role { NOTE_VALUES, NOTE_POINT };
enum string_state { STRING_NULL, STRING_UNREADABLE, STRING_WHOLE, STRING_CUT };

// Makes a number small if it is near zero, on either side.
static inline uint64_t fold_sign(int64_t value)
{
	return (uint64_t)value << 1 ^ -(uint64_t)(value < 0);
}

static inline int64_t unfold_sign(uint64_t value)
{
	return (int64_t)(value >> 1 ^ -(value & 1));
}

// VALUE_UNSIGNED and VALUE_BOOLEAN. Also VALUE_NONE, with 0, and the type id that starts a VALUE_ANY.
static inline void note_put_number(struct buffer *note, uint64_t value)
{
	array_reserve(note, note->count + NUMBER_MAX_BYTES);
	note->count = encode_number(note->items + note->count, value) - note->items;
}

static inline uint64_t note_head(enum note_role role, uint32_t type)
{
	return (uint64_t)type << 1 | role;
}

static inline void note_begin(struct buffer *note, enum note_role role, uint32_t type)
{
	note_put_number(note, note_head(role, type));
}

// VALUE_SIGNED, VALUE_CHARACTER and VALUE_ENUM.
static inline void note_put_signed(struct buffer *note, int64_t value)
{
	note_put_number(note, fold_sign(value));
}

// A VALUE_FLOAT is its bytes: use buffer_put_bytes().

// `is_cut` if the string went on in the program.
void note_put_string(struct buffer *note, const void *text, size_t length, bool is_cut);
// A string that is a null pointer, or that could not be read.
void note_put_missing_string(struct buffer *note, uint64_t address);

// `symbol` names what is there, or is empty. If the type has a member, a group follows, which is
// empty if the target could not be read.
void note_put_pointer(struct buffer *note, uint64_t address, const char *symbol);

// A VALUE_STRUCT or a VALUE_ARRAY is a group of values. Pass what the first gives to the second.
size_t note_begin_group(struct buffer *note);
void note_end_group(struct buffer *note, size_t start);

// The event borrows the bytes. There is at least one.
static inline struct event note_event(uint64_t time, const uint8_t *bytes, size_t size)
{
	return (struct event){ time, (uintptr_t)bytes, size,
			       *bytes & NOTE_POINT ? EVENT_POINT : EVENT_VALUES };
}

static inline struct bytes note_bytes(const struct event *note)
{
	return bytes_over((const void *)(uintptr_t)note->value, note->function);
}
