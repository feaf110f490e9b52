// The text of a call's lines in replay, to the right of the indentation.
#pragma once

#include "analysis/walk.h"
#include "trace/values.h"

// Text up to this long is copied as a block of this size, which is quicker than a loop.
enum { SHORT_TEXT = 64 };

enum line_kind { LINE_OPEN, LINE_LEAF, LINE_CLOSE, LINE_KINDS };

// At least SHORT_TEXT bytes of it can be read.
struct text {
	char *bytes;
	uint32_t length;
	uint32_t name_end; // or the end of the closing brace: where values go
};

struct line_texts {
	struct selection *selection;
	bool color;
	bool no_comment;
	ARRAY(struct function_texts {
		struct text lines[LINE_KINDS];
	}) plain; // by function, made as needed
	// Of the entry whose line comes next.
	struct buffer arguments;
	char *callsite;
	uint64_t repeats;
	struct buffer composed;
};

void line_texts_init(struct line_texts *texts, struct selection *selection, bool color,
		     bool no_comment);
// After the catalog has grown.
void line_texts_grow(struct line_texts *texts);
void line_texts_deinit(struct line_texts *texts);

// How far the step's line is indented. Fibers start anew, or `nest` under the call that switched.
static inline size_t line_level(const struct step *step, bool nest)
{
	if (likely(!step->fiber_depth))
		return step->depth;
	return subtract_or_zero(step->depth, nest ? 1 : step->fiber_depth);
}

// A mark is a line that says that calls were lost, or that a fiber comes or goes. The caller frees
// its text.
bool step_is_mark(const struct step *step, bool nest);
char *mark_text(const struct step *step);

// Takes over `bytes`.
struct text text_from(char *bytes);

// Appends the values of a note, or a whole point.
void line_texts_format_note(const struct line_texts *texts, const struct event *note,
			    struct buffer *text);

// Whether the point is that of the `callsite` action.
bool point_is_callsite(struct values point);
void line_texts_set_callsite(struct line_texts *texts, struct values point);

struct text line_texts_compose(struct line_texts *texts, uint32_t function, enum line_kind kind,
			       const struct event *result);

// Uses up what is known of the entry. `result` may be NULL. The text lasts until the next one.
static inline struct text line_text(struct line_texts *texts, uint32_t function,
				    enum line_kind kind, const struct event *result)
{
	struct text text = texts->plain.items[function].lines[kind];

	if (likely(text.bytes && !texts->arguments.count && !result && !texts->callsite &&
		   texts->repeats < 2))
		return text;
	return line_texts_compose(texts, function, kind, result);
}
