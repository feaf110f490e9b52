#include "symbols/demangle_libiberty.h"

#include <ctype.h>
#include <setjmp.h>

#include "base/bytes.h"

enum {
	TEXT_MAX_BYTES = 256 << 10,
	TREE_MAX_NODES = 64 << 10,
	TREE_MAX_DEPTH = 1024,
	SCOPE_TABLE_MAX_ENTRIES = 128 << 10,
	BACKTRACK_MAX_POINTS = 10,
};

struct sink {
	struct buffer text;
	jmp_buf overflow;
};

// A callback cannot ask libiberty to stop, so it jumps out.
static void sink_write(const char *text, size_t length, void *opaque)
{
	struct sink *sink = opaque;

	buffer_put_bytes(&sink->text, text, length);
	if (sink->text.count > TEXT_MAX_BYTES)
		longjmp(sink->overflow, 1);
}

// Rust's printer holds heap memory while it emits a Unicode identifier, so the jump waits for
// punctuation, which no identifier starts with.
static void sink_write_rust(const char *text, size_t length, void *opaque)
{
	struct sink *sink = opaque;

	if (length && text[0] != '_' && ispunct((unsigned char)text[0]))
		sink_write(text, length, sink);
	else
		buffer_put_bytes(&sink->text, text, length);
}

static char *sink_finish(struct sink *sink, bool printed)
{
	char *text = NULL;

	if (printed && sink->text.count)
		text = xstrndup((const char *)sink->text.items, sink->text.count);
	buffer_deinit(&sink->text);
	return text;
}

// In the type of a conversion operator, each template parameter that has arguments is parsed
// twice, and so is everything nested in it.
static bool backtracks_too_much(const char *name)
{
	size_t points = 0;

	for (const char *at = strstr(name, "cv"); at && (at = strchr(at + 1, 'T'));)
		points += strncmp(at + 1 + strspn(at + 1, "0123456789"), "_I", 2) == 0;
	return points > BACKTRACK_MAX_POINTS;
}

// Sets the stack memory that the caller's next call will use.
__attribute__((noinline, no_sanitize_address)) static void fill_stack(int byte)
{
	char area[512];

	memset(area, byte, sizeof(area));
	__asm__ volatile("" : : "r"(area) : "memory");
}

struct demangle_component *libiberty_parse_cxx(const char *name, int options, void **memory)
{
	if (backtracks_too_much(name))
		return NULL;

	// Dependent names ("sr") have a new and an old mangling. libiberty's other entry points try
	// both, but this one leaves the local variable that picks one uninitialised. Without the
	// fill, the same name would parse in one call and fail in the next.
	for (int new_mangling = 1; new_mangling >= 0; new_mangling--) {
		fill_stack(new_mangling);

		struct demangle_component *tree =
			cplus_demangle_v3_components(name, options, memory);

		// As a tail call it would use the stack above the fill.
		__asm__ volatile("" : : "r"(tree));
		if (tree)
			return tree;
	}
	return NULL;
}

struct weight {
	size_t nodes;
	size_t templates;
	size_t parameter_references;
};

// Counts a shared subtree each time that it is used. False when the tree is too large.
static bool weigh(const struct demangle_component *node, unsigned depth, struct weight *weight)
{
	if (!node)
		return true;
	if (depth > TREE_MAX_DEPTH || ++weight->nodes > TREE_MAX_NODES)
		return false;

	switch (node->type) {
	case DEMANGLE_COMPONENT_BUILTIN_TYPE:
	case DEMANGLE_COMPONENT_CHARACTER:
	case DEMANGLE_COMPONENT_CTOR:
	case DEMANGLE_COMPONENT_DTOR:
	case DEMANGLE_COMPONENT_EXTENDED_BUILTIN_TYPE:
	case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
	case DEMANGLE_COMPONENT_FIXED_TYPE:
	case DEMANGLE_COMPONENT_FUNCTION_PARAM:
	case DEMANGLE_COMPONENT_NAME:
	case DEMANGLE_COMPONENT_NUMBER:
	case DEMANGLE_COMPONENT_OPERATOR:
	case DEMANGLE_COMPONENT_SUB_STD:
	case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
	case DEMANGLE_COMPONENT_UNNAMED_TYPE:
		return true;
	case DEMANGLE_COMPONENT_DEFAULT_ARG:
	case DEMANGLE_COMPONENT_LAMBDA:
		return weigh(node->u.s_unary_num.sub, depth + 1, weight);
	case DEMANGLE_COMPONENT_TEMPLATE:
		weight->templates++;
		break;
	case DEMANGLE_COMPONENT_REFERENCE:
	case DEMANGLE_COMPONENT_RVALUE_REFERENCE:
		if (node->u.s_binary.left->type == DEMANGLE_COMPONENT_TEMPLATE_PARAM)
			weight->parameter_references++;
		break;
	default:
		break;
	}
	return weigh(node->u.s_binary.left, depth + 1, weight) &&
	       weigh(node->u.s_binary.right, depth + 1, weight);
}

static bool run_cxx_printer(struct demangle_component *tree, struct sink *sink)
{
	if (setjmp(sink->overflow))
		return false;
	return cplus_demangle_print_callback(DMGL_PARAMS | DMGL_ANSI, tree, sink_write, sink);
}

char *libiberty_print_cxx(struct demangle_component *tree)
{
	struct weight weight = {};
	struct sink sink = {};

	// The printer searches for parameter packs without printing anything, and puts a table of
	// templates by references on its stack: the limit on the text bounds neither.
	if (!weigh(tree, 0, &weight) ||
	    weight.templates * weight.parameter_references > SCOPE_TABLE_MAX_ENTRIES)
		return NULL;
	return sink_finish(&sink, run_cxx_printer(tree, &sink));
}

static bool run_rust_printer(const char *name, int options, struct sink *sink)
{
	if (setjmp(sink->overflow))
		return false;
	return rust_demangle_callback(name, options, sink_write_rust, sink);
}

static char *print_rust(const char *name, int options)
{
	struct sink sink = {};

	return sink_finish(&sink, run_rust_printer(name, options, &sink));
}

// A binder ("FG" or "DG", then a base 62 number) makes libiberty count up to that number, even
// where it prints nothing. The same letters are harmless in an identifier. A 'Z' for the 'G'
// tells the two apart: only a binder becomes a syntax error.
static bool has_huge_binder(const char *name)
{
	_cleanup_free_ char *altered = xstrdup(name);

	for (char *at = altered; (at = strpbrk(at, "FD")); at++) {
		if (at[1] == 'G' && isalnum((unsigned char)at[2]) && isalnum((unsigned char)at[3]))
			at[1] = 'Z';
	}
	if (strcmp(altered, name) == 0)
		return false;

	_cleanup_free_ char *text = print_rust(altered, DMGL_NO_OPTS);

	return !text;
}

char *libiberty_print_rust(const char *name, int options)
{
	return has_huge_binder(name) ? NULL : print_rust(name, options);
}
