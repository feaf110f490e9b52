#include "filter/blame.h"

#include <ctype.h>

#include "base/text.h"

// So many bytes of a long text are shown on either side of the place.
enum { CONTEXT_BYTES = 60 };

// As it will be printed, with escapes.
static int printed_width(const char *text, size_t length)
{
	_cleanup_free_ char *part = xstrndup(text, length), *printed = text_printable(part);

	return (int)text_count_characters(printed);
}

// Puts two lines before the error's hints.
static struct error *show_place(struct error *err, const char *text, size_t offset)
{
	size_t start = subtract_or_zero(offset, CONTEXT_BYTES);

	while (start && start < offset && text_continues_character(text[start]))
		start++;

	struct error *shown = error_create(err->kind, "%s", err->message);

	shown = error_hint(shown, "%.*s", (int)(offset - start) + CONTEXT_BYTES, text + start);
	shown = error_hint(shown, "%*s^", printed_width(text + start, offset - start), "");
	for (size_t i = 0; i < err->hint_count; i++)
		shown = error_hint(shown, "%s", err->hints[i]);
	error_free(err);
	return shown;
}

char *cut_part(char **rest, const char *separators)
{
	for (char *part; (part = strsep(rest, separators));) {
		while (isspace((unsigned char)*part))
			part++;
		for (char *end = part + strlen(part); end > part && isspace((unsigned char)*--end);)
			*end = 0;
		if (*part)
			return part;
	}
	return NULL;
}

struct error *parse_parts(const char *option, const char *value, const char *separators,
			  struct error *(*parse)(void *context, char *part, struct blame *blame),
			  void *context)
{
	_cleanup_free_ char *copy = xstrdup(value);
	char *rest = copy, *part = cut_part(&rest, separators) ?: copy + strlen(value);

	for (; part; part = cut_part(&rest, separators)) {
		struct blame blame = { part };
		struct error *err = parse(context, part, &blame);

		if (err)
			return error_wrap(show_place(err, value, blame.at - copy), "%s '%s'",
					  option, value);
	}
	return NULL;
}
