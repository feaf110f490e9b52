#include "symbols/demangle_rust.h"

#include <ctype.h>

#include "base/bytes.h"
#include "base/text.h"
#include "symbols/demangle_libiberty.h"

#define HEX_DIGITS "0123456789abcdef"

enum { HASH_DIGITS = 16, CODE_POINT_MAX = 0x10ffff };

static const struct {
	const char *escape;
	char character;
} escapes[] = {
	{ "$SP$", '@' }, { "$BP$", '*' }, { "$RF$", '&' }, { "$LT$", '<' },
	{ "$GT$", '>' }, { "$LP$", '(' }, { "$RP$", ')' }, { "$C$", ',' },
};

// Copies one character or decodes one escape, and returns how many bytes it took.
static size_t put_character(struct buffer *text, const char *at)
{
	for (size_t i = 0; *at == '$' && i < ARRAY_SIZE(escapes); i++) {
		if (text_starts_with(at, escapes[i].escape)) {
			array_push(text, escapes[i].character);
			return strlen(escapes[i].escape);
		}
	}
	if (text_starts_with(at, "$u")) {
		size_t digits = strspn(at + 2, HEX_DIGITS);
		unsigned long code = strtoul(at + 2, NULL, 16);

		if (at[2 + digits] == '$' && code >= ' ' && code <= CODE_POINT_MAX) {
			char encoded[4];

			buffer_put_bytes(text, encoded,
					 text_encode_character(encoded, code) - encoded);
			return digits + strlen("$u$");
		}
	}
	array_push(text, *at);
	return 1;
}

static bool is_last_hash(const char *at)
{
	return text_starts_with(at, "17h") && strspn(at + 3, HEX_DIGITS) == HASH_DIGITS &&
	       at[3 + HASH_DIGITS] == 'E' && strchr(".@", at[4 + HASH_DIGITS]);
}

// libiberty would also turn ".." into "::" and drop the "_" before "<" and "{". uftrace keeps
// both, and users' filters match its names.
static char *simplify_legacy(const char *name)
{
	_cleanup_buffer_ struct buffer text = {};
	const char *at = name + strlen("_ZN");

	do {
		char *start;
		unsigned long length = strtoul(at, &start, 10);

		if (!isdigit((unsigned char)*at) || !length || strnlen(start, length) < length)
			return NULL;
		if (text.count)
			buffer_put_bytes(&text, "::", 2);

		_cleanup_free_ char *part = xstrndup(start, length);

		for (size_t done = 0; done < length;)
			done += put_character(&text, part + done);
		at = start + length;
	} while (!is_last_hash(at));

	return xstrndup((const char *)text.items, text.count);
}

char *demangle_rust_legacy(const char *name, enum demangle_style style)
{
	if (!text_starts_with(name, "_ZN") || !strstr(name, "17h"))
		return NULL;
	// Only the hash tells apart the instances of a generic function.
	return style == DEMANGLE_FULL ? libiberty_print_rust(name, DMGL_VERBOSE) :
					simplify_legacy(name);
}

// Returns what follows the '>' that matches the '<' at `at`.
static const char *skip_brackets(const char *at)
{
	for (size_t depth = 0; *at; at++) {
		if (text_starts_with(at, "->"))
			at++;
		else if (text_starts_with(at, "'<'") || text_starts_with(at, "'>'"))
			at += 2;
		else if (*at == '<')
			depth++;
		else if (*at == '>' && --depth == 0)
			return at + 1;
	}
	return at;
}

// Arguments follow a name. Any other '<' opens a type, as in "<T as Trait>::method".
static void remove_generic_arguments(char *text)
{
	char *end = text;

	for (const char *at = text; *at;) {
		if (text_starts_with(at, "::<"))
			at = skip_brackets(at + 2);
		else if (*at == '<' && end > text && !strchr("<([& ", end[-1]))
			at = skip_brackets(at);
		else
			*end++ = *at++;
	}
	*end = '\0';
}

char *demangle_rust_v0(const char *name, enum demangle_style style)
{
	_cleanup_free_ char *text = libiberty_print_rust(name, DMGL_NO_OPTS);

	if (!text || style == DEMANGLE_FULL)
		return take_ptr(text);

	remove_generic_arguments(text);
	if (text[0] != '<')
		return take_ptr(text);

	// "<a::Type>::method" reads "a::Type::method" in the legacy mangling, and in source code.
	int length = strcspn(text + 1, "<>([&* ");

	if (text[1 + length] != '>')
		return take_ptr(text);
	return xasprintf("%.*s%s", length, text + 1, text + 2 + length);
}
