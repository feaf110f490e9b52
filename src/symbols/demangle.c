#include "symbols/demangle.h"

#include "base/text.h"
#include "symbols/demangle_cxx.h"
#include "symbols/demangle_rust.h"

// libiberty's parsers recurse as deeply as a name nests, so its length bounds their stack.
enum { MANGLED_MAX_BYTES = 16 << 10 };

static char *demangle_symbol(const char *name, enum demangle_style style)
{
	if (text_starts_with(name, "_R"))
		return demangle_rust_v0(name, style);
	if (!text_starts_with(name, "_Z"))
		return NULL;

	// A legacy Rust name is also a valid C++ name, so Rust goes first.
	char *text = demangle_rust_legacy(name, style);

	return text ? text : demangle_cxx(name, style);
}

char *demangle(const char *name, enum demangle_style style)
{
	if (style == DEMANGLE_NONE || strlen(name) > MANGLED_MAX_BYTES)
		return xstrdup(name);

	// gcc names a file's static constructors and destructors after its first symbol.
	bool keyed = text_starts_with(name, "_GLOBAL__sub_I_") ||
		     text_starts_with(name, "_GLOBAL__sub_D_");
	int prefix = keyed ? strlen("_GLOBAL__sub_I_") : 0;
	_cleanup_free_ char *text = demangle_symbol(name + prefix, style);

	if (!text)
		return xstrdup(name);
	return keyed ? xasprintf("%.*s%s", prefix, name, text) : take_ptr(text);
}
