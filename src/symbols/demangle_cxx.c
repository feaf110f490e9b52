// The simple style is the path of scopes that leads to a function, spelled as uftrace spells it,
// since users' filters match these names.
#include "symbols/demangle_cxx.h"

#include "base/text.h"
#include "symbols/demangle_libiberty.h"

enum { PATH_MAX_DEPTH = 512 };

struct path {
	const char *prefix;
	struct strings parts;
	size_t class_part; // what a constructor or destructor would be named after
};

static void path_deinit(struct path *path)
{
	strings_deinit(&path->parts);
}

// Symbols that a compiler makes for another entity, which is their left subtree.
static const struct {
	enum demangle_component_type type;
	const char *prefix;
} derived_symbols[] = {
	{ DEMANGLE_COMPONENT_TLS_INIT, "TLS_init::" },
	{ DEMANGLE_COMPONENT_TLS_WRAPPER, "TLS_wrap::" },
	{ DEMANGLE_COMPONENT_VTABLE, "__vtable__" },
	{ DEMANGLE_COMPONENT_VTT, "__VTT__" },
	{ DEMANGLE_COMPONENT_TYPEINFO, "__typeinfo__" },
	{ DEMANGLE_COMPONENT_TYPEINFO_NAME, "__typeinfo_name__" },
	{ DEMANGLE_COMPONENT_GUARD, "__guard_variable__" },
	{ DEMANGLE_COMPONENT_REFTEMP, "__ref_temp__" },
};

// libiberty expands the standard abbreviations to one of two texts, which begin as these do.
static const struct {
	const char *expansion;
	const char *name;
} abbreviations[] = {
	{ "std::allocator", "allocator" },	    { "std::string", "basic_string<>" },
	{ "std::basic_string<", "basic_string<>" }, { "std::basic_string", "basic_string" },
	{ "std::istream", "basic_istream" },	    { "std::basic_istream", "basic_istream" },
	{ "std::ostream", "basic_ostream" },	    { "std::basic_ostream", "basic_ostream" },
	{ "std::iostream", "basic_iostream" },	    { "std::basic_iostream", "basic_iostream" },
};

// Takes ownership of `part`, and fails when it is NULL.
static bool add_part(struct path *path, char *part)
{
	if (!part)
		return false;
	path->class_part = path->parts.count;
	array_push(&path->parts, part);
	return true;
}

static bool add_identifier(struct path *path, const struct demangle_component *node)
{
	_cleanup_free_ char *text = xstrndup(node->u.s_name.s, node->u.s_name.len);

	if (text_equal(text, "(anonymous namespace)"))
		return add_part(path, xstrdup("_GLOBAL__N_1"));
	// An entity with no name of its own goes by its function's.
	return text_equal(text, "string literal") || add_part(path, take_ptr(text));
}

static bool add_abbreviation(struct path *path, const char *expansion)
{
	add_part(path, xstrdup("std"));
	for (size_t i = 0; i < ARRAY_SIZE(abbreviations); i++) {
		if (text_starts_with(expansion, abbreviations[i].expansion))
			return add_part(path, xstrdup(abbreviations[i].name));
	}
	return true;
}

static bool add_class_again(struct path *path, const char *prefix)
{
	return path->parts.count &&
	       add_part(path, xasprintf("%s%s", prefix, path->parts.items[path->class_part]));
}

static bool add_node(struct path *path, struct demangle_component *node, unsigned depth);

static bool add_tagged(struct path *path, struct demangle_component *node, unsigned depth)
{
	if (!add_node(path, node->u.s_binary.left, depth))
		return false;

	size_t class_part = path->class_part;
	bool added = add_node(path, node->u.s_binary.right, depth);

	path->class_part = class_part;
	return added;
}

static bool add_derived(struct path *path, struct demangle_component *node, unsigned depth)
{
	for (size_t i = 0; i < ARRAY_SIZE(derived_symbols); i++) {
		if (derived_symbols[i].type == node->type) {
			path->prefix = derived_symbols[i].prefix;
			return add_node(path, node->u.s_binary.left, depth);
		}
	}
	return false;
}

static bool add_node(struct path *path, struct demangle_component *node, unsigned depth)
{
	if (!node || ++depth > PATH_MAX_DEPTH || path->parts.count > PATH_MAX_DEPTH)
		return false;

	switch (node->type) {
	case DEMANGLE_COMPONENT_NAME:
		return add_identifier(path, node);
	case DEMANGLE_COMPONENT_SUB_STD:
		return add_abbreviation(path, node->u.s_string.string);
	case DEMANGLE_COMPONENT_QUAL_NAME:
	case DEMANGLE_COMPONENT_LOCAL_NAME:
		return add_node(path, node->u.s_binary.left, depth) &&
		       add_node(path, node->u.s_binary.right, depth);
	case DEMANGLE_COMPONENT_TAGGED_NAME:
		return add_tagged(path, node, depth);
	case DEMANGLE_COMPONENT_CTOR:
		return add_class_again(path, "");
	case DEMANGLE_COMPONENT_DTOR:
		return add_class_again(path, "~");
	case DEMANGLE_COMPONENT_LAMBDA:
		return add_part(path, xasprintf("$_%d", node->u.s_unary_num.num));
	case DEMANGLE_COMPONENT_UNNAMED_TYPE:
		return true;
	case DEMANGLE_COMPONENT_DEFAULT_ARG:
		return add_node(path, node->u.s_unary_num.sub, depth);
	case DEMANGLE_COMPONENT_CAST:
	case DEMANGLE_COMPONENT_CONVERSION:
		return add_part(path, xstrdup("operator(cast)"));
	case DEMANGLE_COMPONENT_UNARY:
		return add_part(path, xstrdup("operator\"\""));
	case DEMANGLE_COMPONENT_BUILTIN_TYPE:
	case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
	case DEMANGLE_COMPONENT_MODULE_INIT:
	case DEMANGLE_COMPONENT_OPERATOR:
	case DEMANGLE_COMPONENT_STRUCTURED_BINDING:
		return add_part(path, libiberty_print_cxx(node));
	case DEMANGLE_COMPONENT_CONSTRUCTION_VTABLE:
		path->prefix = "__construction_vtable__";
		return add_node(path, node->u.s_binary.right, depth);
	// These add nothing to the name in their left subtree.
	case DEMANGLE_COMPONENT_CONST:
	case DEMANGLE_COMPONENT_CONST_THIS:
	case DEMANGLE_COMPONENT_COVARIANT_THUNK:
	case DEMANGLE_COMPONENT_HIDDEN_ALIAS:
	case DEMANGLE_COMPONENT_MODULE_ENTITY:
	case DEMANGLE_COMPONENT_NONTRANSACTION_CLONE:
	case DEMANGLE_COMPONENT_POINTER:
	case DEMANGLE_COMPONENT_REFERENCE_THIS:
	case DEMANGLE_COMPONENT_RESTRICT_THIS:
	case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
	case DEMANGLE_COMPONENT_TEMPLATE:
	case DEMANGLE_COMPONENT_THUNK:
	case DEMANGLE_COMPONENT_TRANSACTION_CLONE:
	case DEMANGLE_COMPONENT_TYPED_NAME:
	case DEMANGLE_COMPONENT_VIRTUAL_THUNK:
	case DEMANGLE_COMPONENT_VOLATILE_THIS:
		return add_node(path, node->u.s_binary.left, depth);
	default:
		return add_derived(path, node, depth);
	}
}

static char *print_simple(struct demangle_component *tree)
{
	_cleanup_(path_deinit) struct path path = { .prefix = "" };

	if (!add_node(&path, tree, 0) || !path.parts.count)
		return NULL;

	_cleanup_free_ char *joined = text_join(path.parts.items, path.parts.count, "::");

	return xasprintf("%s%s", path.prefix, joined);
}

char *demangle_cxx(const char *name, enum demangle_style style)
{
	// Without DMGL_PARAMS the parser stops after the name, so parameter types that it does not
	// know, and suffixes such as ".isra.0", do no harm.
	int options = style == DEMANGLE_FULL ? DMGL_PARAMS | DMGL_ANSI : DMGL_NO_OPTS;
	_cleanup_free_ void *memory = NULL;
	struct demangle_component *tree = libiberty_parse_cxx(name, options, &memory);

	if (!tree)
		return NULL;
	return style == DEMANGLE_FULL ? libiberty_print_cxx(tree) : print_simple(tree);
}

size_t count_cxx_parameters(const char *name)
{
	_cleanup_free_ void *memory = NULL;
	struct demangle_component *part = libiberty_parse_cxx(name, DMGL_PARAMS, &memory);
	size_t count = 0;

	if (!part || part->type != DEMANGLE_COMPONENT_TYPED_NAME)
		return 0;
	part = part->u.s_binary.right;
	if (part->type != DEMANGLE_COMPONENT_FUNCTION_TYPE)
		return 0;
	// A pack may be empty, and an ellipsis counts among the builtin types.
	while ((part = part->u.s_binary.right) && part->u.s_binary.left)
		count += part->u.s_binary.left->type != DEMANGLE_COMPONENT_PACK_EXPANSION;
	return subtract_or_zero(count, name[strlen(name) - 1] == 'z');
}
