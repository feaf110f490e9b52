#include "base/html_text.h"

static const char *const styles[] = {
	[1] = "font-weight:bold", [31] = "color:red",  [32] = "color:green",
	[33] = "color:yellow",	  [34] = "color:blue", [35] = "color:magenta",
	[36] = "color:cyan",	  [90] = "color:gray", [91] = "color:red",
	[94] = "color:blue",
};

static void put(struct html_text *html, const char *text)
{
	buffer_put_bytes(&html->converted, text, strlen(text));
}

static void apply_code(struct html_text *html)
{
	for (; !html->code && html->open_spans; html->open_spans--)
		put(html, "</span>");
	if (html->code < ARRAY_SIZE(styles) && styles[html->code]) {
		put(html, "<span style='");
		put(html, styles[html->code]);
		put(html, "'>");
		html->open_spans++;
	}
	html->code = 0;
}

void html_text_convert(struct html_text *html, const char *text, size_t size)
{
	for (const char *at = text; at < text + size; at++) {
		if (html->in_code && (*at == 'm' || *at == ';')) {
			apply_code(html);
			html->in_code = *at == ';';
		} else if (html->in_code) {
			html->code = *at == '[' ? 0 : html->code * 10 + (*at - '0');
		} else if (*at == '\033') {
			html->in_code = true;
		} else if (*at == '<' || *at == '>' || *at == '&') {
			put(html, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
		} else {
			array_push(&html->converted, *at);
		}
	}
}
