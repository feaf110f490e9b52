// Turns text for a terminal into the inside of an HTML page: colors become spans, and all else
// stays text.
#pragma once

#include "base/bytes.h"

#define HTML_TEXT_HEAD                                  \
	"<html>\n<head><meta charset='utf-8'></head>\n" \
	"<body style='background-color:black;color:white;'>\n<pre>\n"
#define HTML_TEXT_FOOT "</pre>\n</body>\n</html>\n"

// A zeroed one is ready. A color's code may be split between two pieces of text.
struct html_text {
	struct buffer converted;
	bool in_code;
	unsigned code;
	unsigned open_spans;
};

// Appends to html->converted.
void html_text_convert(struct html_text *html, const char *text, size_t size);
