// A way to write entries and exits straight into a chunk, for a loop that sets the recorder's pace.
// It makes no struct event. Whatever it cannot take is left for trace_writer_append().
#pragma once

#include "trace/format.h"
#include "trace/writer.h"

// What a note may have here, and the functions that have an operation of their own.
enum { PEN_NOTE_BYTES = 78, PEN_FUNCTIONS = OP_WIDE_ENTRY - OP_ENTRY };

struct pen {
	uint16_t *op;
	uint8_t *data;
	uint64_t time;
	struct call *next; // where a call opens
	struct call *least; // the lowest that `next` has been
};

// Returns how many steps the pen may take, up to `most`. An entry or an exit is one, and its values
// are two more. With 0, the stream has no open chunk and the pen is not to be used or returned.
size_t trace_writer_lend_pen(struct trace_writer *writer, struct stream_writer *stream, size_t most,
			     struct pen *pen);
void trace_writer_return_pen(struct trace_writer *writer, struct pen pen);

// Write the note at the result, and pass its end to pen_end_values(). Its event comes next.
static inline uint8_t *pen_begin_values(struct pen *pen, uint64_t time)
{
	*pen->op++ = OP_NOTE;
	pen->data = encode_number(pen->data, time - pen->time);
	pen->time = time;
	return pen->data + 1;
}

static inline void pen_end_values(struct pen *pen, uint8_t *end)
{
	*pen->data = end - pen->data - 1;
	pen->data = end;
}

static inline void pen_advance(struct pen *pen, uint64_t time)
{
	pen->data = encode_number(pen->data, time - pen->time);
	pen->time = time;
}

// These follow pen_advance().
static inline void pen_enter(struct pen *pen, uint32_t function)
{
	*pen->op++ = OP_ENTRY + function;
	pen->next->start = pen->time;
	pen->next->children = 0;
	pen->next->function = function;
	pen->next->kind = EVENT_ENTRY;
	pen->next++;
}

// Two calls at least are open.
static inline void pen_exit(struct pen *pen)
{
	*pen->op++ = EVENT_EXIT;
	pen->next--;
	pen->next[-1].children += pen->time - pen->next->start;
	pen->least = MIN(pen->least, pen->next);
}

static inline void pen_exit_outermost(struct pen *pen)
{
	*pen->op++ = EVENT_EXIT;
	pen->least = --pen->next;
}
