#include "symbols/debug_index.h"

#include <dwarf.h>

enum { DEEPEST_SCOPE = 64 };

bool debug_entry_flag(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	bool flag = false;

	return dwarf_formflag(dwarf_attr_integrate(entry, name, &attribute), &flag) == 0 && flag;
}

uint64_t debug_entry_number(Dwarf_Die *entry, unsigned name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number) ? otherwise :
											 number;
}

bool debug_entry_follow(Dwarf_Die *entry, unsigned name, Dwarf_Die *target)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(entry, name, &attribute), target);
}

bool debug_entry_next(Dwarf_Die *parent, Dwarf_Die *child)
{
	return (child->addr ? dwarf_siblingof(child, child) : dwarf_child(parent, child)) == 0;
}

static uintptr_t keep(struct debug_index *index, const Dwarf_Die *entry)
{
	array_push(&index->entries, *entry);
	return index->entries.count;
}

static void add_name(struct debug_index *index, struct map *names, const char *name,
		     const Dwarf_Die *entry)
{
	if (name && !map_get_text(names, name))
		map_set_text(names, name, keep(index, entry));
}

// The entry point may be in any of its ranges, as a cold part can lie before it.
static void add_function(struct debug_index *index, Dwarf_Die *entry)
{
	Dwarf_Addr base, start, end;
	Dwarf_Attribute attribute;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;) {
		if (!map_get(&index->functions, start))
			map_set(&index->functions, start, keep(index, entry));
	}
	if (!dwarf_hasattr(entry, DW_AT_declaration) || !dwarf_haschildren(entry))
		return;

	const char *name = dwarf_formstring(dwarf_attr(entry, DW_AT_linkage_name, &attribute));

	if (name || dwarf_hasattr(entry, DW_AT_prototyped))
		add_name(index, &index->declarations, name ?: dwarf_diename(entry), entry);
}

static void add_typedef(struct debug_index *index, Dwarf_Die *entry)
{
	Dwarf_Die type;

	if (debug_entry_follow(entry, DW_AT_type, &type) &&
	    dwarf_tag(&type) == DW_TAG_enumeration_type)
		add_name(index, &index->enums, dwarf_diename(entry), entry);
}

static void add_scope(struct debug_index *index, Dwarf_Die *scope, unsigned depth)
{
	for (Dwarf_Die entry = {}; debug_entry_next(scope, &entry);) {
		switch (dwarf_tag(&entry)) {
		case DW_TAG_subprogram:
			add_function(index, &entry);
			break;
		case DW_TAG_structure_type:
		case DW_TAG_class_type:
		case DW_TAG_union_type:
			if (!dwarf_hasattr(&entry, DW_AT_declaration))
				add_name(index, &index->structs, dwarf_diename(&entry), &entry);
			break;
		case DW_TAG_enumeration_type:
			if (dwarf_haschildren(&entry) > 0)
				add_name(index, &index->enums, dwarf_diename(&entry), &entry);
			continue;
		case DW_TAG_typedef:
			add_typedef(index, &entry);
			continue;
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_lexical_block:
			break;
		default:
			continue;
		}
		if (depth < DEEPEST_SCOPE)
			add_scope(index, &entry, depth + 1);
	}
}

void debug_index_init(struct debug_index *index, Dwarf *dwarf)
{
	Dwarf_Die root, split;
	uint8_t type;

	*index = (struct debug_index){};
	for (Dwarf_CU *unit = NULL;
	     dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &root, &split) == 0;) {
		Dwarf_Die *scope = type == DW_UT_skeleton ? &split : &root;

		if (scope->addr)
			add_scope(index, scope, 0);
	}
}

void debug_index_deinit(struct debug_index *index)
{
	array_free(&index->entries);
	map_deinit(&index->functions);
	map_deinit(&index->declarations);
	map_deinit(&index->structs);
	map_deinit(&index->enums);
}

bool debug_index_entry(const struct debug_index *index, uintptr_t found, Dwarf_Die *entry)
{
	if (found)
		*entry = index->entries.items[found - 1];
	return found;
}
