#include "base/html_text.h"

static const char *const styles[] = {
	[1] = "font-weight:bold", [31] = "color:red",  [32] = "color:green",
	[33] = "color:yellow",	  [34] = "color:blue", [35] = "color:magenta",
	[36] = "color:cyan",	  [90] = "color:gray", [91] = "color:red",
	[94] = "color:blue",
};

static void apply_code(struct html_text *html)
{
	for (; !html->code && html->open_spans; html->open_spans--)
		buffer_put_text(&html->converted, "</span>");
	if (html->code < ARRAY_SIZE(styles) && styles[html->code]) {
		buffer_put_text(&html->converted, "<span style='");
		buffer_put_text(&html->converted, styles[html->code]);
		buffer_put_text(&html->converted, "'>");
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
			buffer_put_text(&html->converted, *at == '<' ? "&lt;" :
							  *at == '>' ? "&gt;" :
								       "&amp;");
		} else {
			array_push(&html->converted, *at);
		}
	}
}
