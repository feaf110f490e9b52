#include "filter/blame.h"

#include "base/text.h"

// So many bytes of a long text are shown on either side of the place.
enum { CONTEXT_BYTES = 60 };

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

// As it will be printed, with escapes.
static int printed_width(const char *text, size_t length)
{
	_cleanup_free_ char *part = xstrndup(text, length), *printed = text_printable(part);
	int width = 0;

	for (const char *at = printed; *at; at++)
		width += !continues_character(*at);
	return width;
}

struct error *blame_show(struct error *err, const char *text, size_t offset)
{
	size_t start = subtract_or_zero(offset, CONTEXT_BYTES);

	while (start && start < offset && continues_character(text[start]))
		start++;

	struct error *shown = error_create(err->kind, "%s", err->message);

	shown = error_hint(shown, "%.*s", (int)(offset - start) + CONTEXT_BYTES, text + start);
	shown = error_hint(shown, "%*s^", printed_width(text + start, offset - start), "");
	for (size_t i = 0; i < err->hint_count; i++)
		shown = error_hint(shown, "%s", err->hints[i]);
	error_free(err);
	return shown;
}
