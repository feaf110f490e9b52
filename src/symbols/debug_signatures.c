// The calling convention says where arguments are, and is all there is to go by in code that was
// not optimised. But a compiler that sees every caller may drop, split or move arguments. It then
// says where each one is at the function's entry, so there DWARF comes first.
#include <dwarf.h>

#include "base/text.h"
#include "symbols/convention.h"
#include "symbols/debug_types.h"
#include "symbols/demangle_cxx.h"
#include "symbols/isa.h"

struct entries {
	ARRAY_FIELDS(Dwarf_Die);
};

static void list_parameters(Dwarf_Die *function, struct entries *list)
{
	for (Dwarf_Die child = {}; debug_entry_next(function, &child);) {
		if (dwarf_tag(&child) == DW_TAG_formal_parameter)
			array_push(list, child);
		if (dwarf_tag(&child) != DW_TAG_GNU_formal_parameter_pack)
			continue;
		for (Dwarf_Die packed = {}; debug_entry_next(&child, &packed);)
			array_push(list, packed);
	}
}

static Dwarf_Die first_origin(Dwarf_Die entry)
{
	for (int steps = 0; steps < 8 && dwarf_hasattr(&entry, DW_AT_abstract_origin); steps++)
		debug_entry_follow(&entry, DW_AT_abstract_origin, &entry);
	return entry;
}

// A clone lists the parameters that it has lost last. Its origin has them as they were declared.
static int compare_origins(const void *a, const void *b)
{
	return compare_values((uintptr_t)first_origin(*(const Dwarf_Die *)a).addr,
			      (uintptr_t)first_origin(*(const Dwarf_Die *)b).addr);
}

// Callers of a C function that has no prototype pass a float as a double.
static const struct data_type *as_passed(Dwarf_Die *function, const struct data_type *type)
{
	static const struct data_type promoted = { DATA_FLOAT, sizeof(double), .name = "double" };
	Dwarf_Die unit;

	if (type->kind != DATA_FLOAT || type->size != sizeof(float) ||
	    debug_entry_flag(function, DW_AT_prototyped) ||
	    !dwarf_diecu(function, &unit, NULL, NULL))
		return type;

	int language = dwarf_srclang(&unit);

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
			       language == DW_LANG_C11 ?
		       &promoted :
		       type;
}

static void read_parameters(struct debug_types *types, Dwarf_Die *function,
			    const struct entries *list, struct signature *signature)
{
	*signature = (struct signature){ .result.type = debug_types_of(types, function) };
	array_for_each(entry, list)
		array_push(&signature->parameters,
			   (struct parameter){ dwarf_diename(entry),
					       as_passed(function, debug_types_of(types, entry)) });
	convention_assign(signature);
}

static struct place register_of(const Dwarf_Op *operation)
{
	if (operation->atom >= DW_OP_reg0 && operation->atom <= DW_OP_reg31)
		return convention_dwarf_register(operation->atom - DW_OP_reg0);
	if (operation->atom == DW_OP_regx)
		return convention_dwarf_register(operation->number);
	return (struct place){};
}

// Registers that each hold one word of the value.
static bool read_pieces(const Dwarf_Op *operations, size_t count, struct parameter *parameter)
{
	size_t offset = 0, word = 0;

	for (size_t i = 0; i < count; i += 2, word++) {
		if (word == MOST_PLACES || offset != word * sizeof(uint64_t) ||
		    !(parameter->places[word] = register_of(&operations[i])).kind)
			return false;
		if (count == 1)
			return parameter->type->size <= sizeof(uint64_t) ||
			       parameter->type->is_vector;
		if (i + 1 == count || operations[i + 1].atom != DW_OP_piece)
			return false;
		offset += operations[i + 1].number;
	}
	return offset + sizeof(uint32_t) >= parameter->type->size;
}

// Memory that a register points to, or the caller's part of the stack.
static bool read_memory(Dwarf_Die *function, const Dwarf_Op *operation, struct parameter *parameter)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *base;
	size_t count;

	if (operation->atom >= DW_OP_breg0 && operation->atom <= DW_OP_breg31) {
		parameter->places[0] = convention_dwarf_register(operation->atom - DW_OP_breg0);
		parameter->is_indirect = true;
		return parameter->places[0].kind == PLACE_INTEGER && !operation->number;
	}
	parameter->places[0] = (struct place){ PLACE_STACK, operation->number / sizeof(uint64_t) };
	return operation->atom == DW_OP_fbreg && operation->number % sizeof(uint64_t) == 0 &&
	       operation->number < MOST_STACK_WORDS * sizeof(uint64_t) &&
	       dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &base,
				 &count) == 0 &&
	       count == 1 && base->atom == DW_OP_call_frame_cfa;
}

static bool read_constant(Dwarf_Die *entry, const Dwarf_Op *operations, size_t count,
			  struct parameter *parameter)
{
	Dwarf_Attribute attribute;

	*parameter = (struct parameter){ parameter->name, parameter->type, .is_constant = true };
	if (count == 2 && operations[1].atom == DW_OP_stack_value) {
		uint8_t atom = operations->atom;
		bool is_literal = atom >= DW_OP_lit0 && atom <= DW_OP_lit31;

		parameter->constant = is_literal ? atom - DW_OP_lit0 : (int64_t)operations->number;
		return is_literal || (atom >= DW_OP_const1u && atom <= DW_OP_consts);
	}
	if (!dwarf_attr(entry, DW_AT_const_value, &attribute))
		return false;
	if (dwarf_whatform(&attribute) == DW_FORM_sdata)
		return dwarf_formsdata(&attribute, &parameter->constant) == 0;
	return dwarf_formudata(&attribute, (Dwarf_Word *)&parameter->constant) == 0;
}

// False if DWARF does not say where the parameter is at `address`, or not in a way that helps.
static bool locate(Dwarf_Die *function, Dwarf_Die *entry, uint64_t address,
		   struct parameter *parameter)
{
	struct parameter found = { parameter->name, parameter->type };
	Dwarf_Attribute attribute;
	Dwarf_Op *operations = NULL;
	size_t count = 0;

	if (!dwarf_attr(entry, DW_AT_location, &attribute) ||
	    dwarf_getlocation_addr(&attribute, address, &operations, &count, 1) != 1)
		count = 0;

	bool is_placed = count && (read_pieces(operations, count, &found) ||
				   (count == 1 && read_memory(function, operations, &found)));

	// Of a value that is passed by its address, some compilers describe that address.
	is_placed &= found.is_indirect || !parameter->type->is_pinned;

	if (!is_placed && !read_constant(entry, operations, count, &found))
		return false;
	*parameter = found;
	return true;
}

enum compiler { COMPILER_OTHER, COMPILER_GCC, COMPILER_RUST };

static enum compiler compiler_of(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Die unit;

	if (!dwarf_diecu(function, &unit, NULL, NULL))
		return COMPILER_OTHER;
	if (dwarf_srclang(&unit) == DW_LANG_Rust)
		return COMPILER_RUST;

	const char *producer = dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute));

	return text_starts_with(producer ?: "", "GNU") ? COMPILER_GCC : COMPILER_OTHER;
}

// Rust passes single words, and pairs such as slices, as C does. The rest has rules of its own.
static bool is_plain(const struct data_type *type)
{
	const struct data_member *members = type->members.items;

	if (type->kind == DATA_STRUCT && type->members.count == 2)
		return members[0].type->size == sizeof(uint64_t) && is_plain(members[0].type) &&
		       members[1].type->size == sizeof(uint64_t) && is_plain(members[1].type);
	return type->kind != DATA_STRUCT && type->kind != DATA_ARRAY && type->kind != DATA_UNKNOWN;
}

static void forget_place(struct parameter *parameter)
{
	*parameter = (struct parameter){ parameter->name, parameter->type };
}

// Without optimisation, clang does not describe an unused argument that is passed by its address.
static bool lacks_parameters(const struct entries *list, const char *name)
{
	size_t described = 0;

	array_for_each(entry, list)
		described += !debug_entry_flag(entry, DW_AT_artificial);
	return text_starts_with(name, "_Z") && described < count_cxx_parameters(name);
}

// Only a list of locations says that a register holds from the very entry on.
static bool may_be_placed_late(Dwarf_Die *entry, const struct parameter *parameter)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;

	return ARGUMENTS_MOVE_UNSEEN && !parameter->is_constant &&
	       parameter->places[0].kind != PLACE_STACK &&
	       dwarf_getlocation(dwarf_attr(entry, DW_AT_location, &attribute), &operations,
				 &count) == 0;
}

// What DWARF does not place is left to the convention, unless the function is seen to break that.
static void relocate(Dwarf_Die *function, const struct entries *list, uint64_t address,
		     enum compiler compiler, bool by_convention, struct signature *signature)
{
	bool rust = compiler == COMPILER_RUST;
	bool is_bound = by_convention && !rust && debug_entry_flag(function, DW_AT_external);
	_cleanup_free_ bool *is_located = xcalloc(list->count + 1, sizeof(bool));

	for (size_t i = 0; i < list->count; i++) {
		struct parameter *parameter = &signature->parameters.items[i];
		struct parameter conventional = *parameter;

		is_located[i] = locate(function, &list->items[i], address, parameter);

		bool agrees = !memcmp(conventional.places, parameter->places, sizeof(struct place));

		if (is_located[i] && compiler != COMPILER_GCC &&
		    may_be_placed_late(&list->items[i], parameter)) {
			*parameter = conventional;
			by_convention &= is_bound ||
					 (agrees && (!rust || is_plain(parameter->type)));
			is_located[i] = false;
		} else if (is_located[i] && !parameter->is_constant) {
			by_convention &= agrees;
		} else if (rust) {
			by_convention &= is_plain(parameter->type);
		}
	}
	for (size_t i = 0; i < list->count && !by_convention; i++) {
		if (!is_located[i])
			forget_place(&signature->parameters.items[i]);
	}
}

bool debug_types_signature(struct debug_types *types, uint64_t address, const char *name,
			   struct signature *signature)
{
	struct entries list = {};
	Dwarf_Die function;

	if (!debug_index_entry(&types->index, map_get(&types->index.functions, address), &function))
		return false;

	// clang also says so of a function that has another convention, such as ms_abi.
	bool may_lack_result = strstr(name, ".isra") || strstr(name, ".part") ||
			       debug_entry_number(&function, DW_AT_calling_convention,
						  DW_CC_normal) != DW_CC_normal;
	bool is_clone = may_lack_result || strstr(name, ".constprop");
	enum compiler compiler = compiler_of(&function);
	bool rust = compiler == COMPILER_RUST;

	list_parameters(&function, &list);
	if (is_clone)
		array_sort(&list, compare_origins);
	read_parameters(types, &function, &list, signature);

	// gcc renames every function whose arguments it has changed.
	if (is_clone || compiler != COMPILER_GCC)
		relocate(&function, &list, address, compiler,
			 !is_clone && !(rust ? signature->result.is_indirect :
					       lacks_parameters(&list, name)),
			 signature);
	if (may_lack_result || (rust && !is_plain(signature->result.type)))
		forget_place(&signature->result);
	array_free(&list);
	return true;
}

bool debug_types_declared(struct debug_types *types, const char *name, struct signature *signature)
{
	struct entries list = {};
	Dwarf_Die function;

	if (!debug_index_entry(&types->index, map_get_text(&types->index.declarations, name),
			       &function))
		return false;
	list_parameters(&function, &list);
	read_parameters(types, &function, &list, signature);
	array_free(&list);
	return true;
}
