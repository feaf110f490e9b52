// Values as text, in the manner of C. The text is valid UTF-8 with no control characters, so it is
// safe on a terminal; other formats still need their own quoting.
//
// These append to `text`. A zero byte follows, which is not counted.
#pragma once

#include "trace/values.h"

enum value_style {
	// As uftrace writes them: large integers in hexadecimal, `point{...}`, "NULL" in quotes.
	VALUES_CLASSIC = 1 << 0,
	VALUES_COLORED = 1 << 1,
};

// 42, "text", &handler, point{x = 1, y = 2}
void value_format(struct buffer *text, const struct value *value, unsigned style);

// With commas between them, as in a call.
void values_format(struct buffer *text, struct values values, unsigned style);

// A point's fields alone: major=0 minor=892
void point_format_fields(struct buffer *text, struct values point, unsigned style);

// A whole point: read:page-fault (major=0 minor=892)
void point_format(struct buffer *text, struct values point, unsigned style);

// Whether it is a line of text, such as those of extern.dat, and has no named fields.
bool point_is_message(struct values point);
