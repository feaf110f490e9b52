#include "base/quote.h"

#include <ctype.h>

#include "base/bytes.h"
#include "base/text.h"

char *quote_with(const char *text, const char *quote, const char *const replacements[128])
{
	_cleanup_free_ char *printable = text_printable(text);
	struct buffer copy = {};

	buffer_put_text(&copy, quote);
	for (const uint8_t *at = (const uint8_t *)printable; *at; at++) {
		if (*at < 128 && replacements[*at])
			buffer_put_text(&copy, replacements[*at]);
		else
			array_push(&copy, *at);
	}
	buffer_put_string(&copy, quote);
	return (char *)copy.items;
}

char *quote_json(const char *text)
{
	static const char *const replacements[128] = {
		['"'] = "\\\"",
		['\\'] = "\\\\",
		['<'] = "\\u003c",
	};

	return quote_with(text, "\"", replacements);
}

char *quote_xml(const char *text)
{
	static const char *const replacements[128] = {
		['"'] = "&quot;", ['\''] = "&#39;", ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;",
	};

	return quote_with(text, "", replacements);
}

char *quote_shell(const char *text)
{
	static const char *const replacements[128] = { ['\''] = "'\\''" };
	bool is_plain = *text;

	for (const char *at = text; *at; at++)
		is_plain &= isalnum((unsigned char)*at) || strchr("_-+.,/:@%", *at);
	return quote_with(text, is_plain ? "" : "'", replacements);
}

char *quote_csv(const char *text)
{
	static const char *const replacements[128] = { ['"'] = "\"\"" };
	char first = text[strspn(text, " ")];
	_cleanup_free_ char *guarded =
		xasprintf("%s%s", first && strchr("=+-@", first) ? "'" : "", text);

	return quote_with(guarded, strpbrk(text, ",\"") ? "\"" : "", replacements);
}
