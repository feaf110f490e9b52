#include "symbols/debug_types.h"

#include <dwarf.h>

#include "base/text.h"
#include "symbols/debug_file.h"

enum { DEEPEST_TYPE = 64, POINTER_BYTES = sizeof(uint64_t), STD_STRING_BYTES = 32 };

struct read_type {
	struct data_type type; // first, so that a pointer to one is a pointer to the other
	Dwarf_Die entry;
};

static const struct data_type unknown_type = { DATA_UNKNOWN, POINTER_BYTES };
static const struct data_type void_type = { DATA_VOID };

static const struct data_type *type_of(struct debug_types *types, Dwarf_Die *entry, unsigned depth);

void debug_types_init(struct debug_types *types, struct elf_file *file)
{
	*types = (struct debug_types){};
	debug_index_init(&types->index, debug_file_dwarf(file));
}

void debug_types_deinit(struct debug_types *types)
{
	array_for_each(each, &types->all) {
		array_free(&(*each)->type.members);
		free(*each);
	}
	array_free(&types->all);
	map_deinit(&types->by_entry);
	debug_index_deinit(&types->index);
}

static struct data_type *new_type(struct debug_types *types, struct data_type contents)
{
	struct read_type *type = xcalloc(1, sizeof(*type));

	type->type = contents;
	array_push(&types->all, type);
	return &type->type;
}

// Goes past typedefs and qualifiers. *name becomes that of the innermost typedef. False for void.
static bool peel(Dwarf_Die *type, const char **name)
{
	for (unsigned steps = 0; steps < DEEPEST_TYPE; steps++) {
		switch (dwarf_tag(type)) {
		case DW_TAG_typedef:
			*name = dwarf_diename(type);
			__attribute__((fallthrough));
		case DW_TAG_const_type:
		case DW_TAG_volatile_type:
		case DW_TAG_restrict_type:
		case DW_TAG_atomic_type:
		case DW_TAG_immutable_type:
			if (!debug_entry_follow(type, DW_AT_type, type))
				return false;
			break;
		default:
			// With -fdebug-types-section, this entry only stands for the real one.
			if (!dwarf_hasattr(type, DW_AT_signature) ||
			    !debug_entry_follow(type, DW_AT_signature, type))
				return true;
		}
	}
	return true;
}

static bool peeled_type_of(Dwarf_Die *entry, Dwarf_Die *type, const char **name)
{
	return debug_entry_follow(entry, DW_AT_type, type) && peel(type, name);
}

static bool is_plain_char(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_base_type && dwarf_bytesize(type) == 1 &&
	       text_equal(dwarf_diename(type) ?: "", "char");
}

static void read_float(struct data_type *type, const char *name)
{
	type->kind = DATA_FLOAT;
	type->alignment = type->size;
	type->is_extended = HAS_EXTENDED_FLOAT && type->size > sizeof(double) &&
			    !strstr(name, "128");
}

// A complex number, or an integer of two words, is shown as its halves.
static void split_in_halves(struct debug_types *types, struct data_type *type,
			    struct data_type half)
{
	type->kind = DATA_ARRAY;
	type->element = new_type(types, half);
	type->count = 2;
}

static void read_base(struct debug_types *types, Dwarf_Die *entry, struct data_type *type)
{
	const char *name = dwarf_diename(entry) ?: "";
	struct data_type half = { DATA_UNSIGNED, type->size / 2, 'x' };

	type->alignment = type->size;
	switch (debug_entry_number(entry, DW_AT_encoding, 0)) {
	case DW_ATE_boolean:
		type->kind = DATA_BOOLEAN;
		break;
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		type->kind = is_plain_char(entry) ? DATA_CHARACTER : DATA_SIGNED;
		break;
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
		type->kind = is_plain_char(entry) ? DATA_CHARACTER : DATA_UNSIGNED;
		break;
	case DW_ATE_float:
		read_float(type, name);
		return;
	case DW_ATE_complex_float:
		read_float(&half, name);
		split_in_halves(types, type, half);
		type->alignment = half.size;
		return;
	default:
		return;
	}
	if (!type->size)
		type->kind = DATA_VOID; // Rust's ()
	else if (type->size == 2 * POINTER_BYTES)
		split_in_halves(types, type, half);
}

static void read_pointer(Dwarf_Die *entry, struct data_type *type)
{
	const char *name = NULL;
	Dwarf_Die target;
	bool has_target = peeled_type_of(entry, &target, &name);
	int tag = dwarf_tag(entry);

	type->kind = DATA_POINTER;
	type->size = type->alignment = POINTER_BYTES;
	type->is_reference = tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
	if (tag == DW_TAG_pointer_type && has_target && is_plain_char(&target))
		type->kind = DATA_STRING;
}

// One to a member function is the function and an adjustment of `this`. Another is an offset.
static void read_member_pointer(struct debug_types *types, Dwarf_Die *entry, struct data_type *type)
{
	static const struct data_type offset = { DATA_SIGNED, POINTER_BYTES,
						 .alignment = POINTER_BYTES };
	Dwarf_Die target;

	*type = offset;
	if (!debug_entry_follow(entry, DW_AT_type, &target) ||
	    dwarf_tag(&target) != DW_TAG_subroutine_type)
		return;
	split_in_halves(types, type, (struct data_type){ DATA_POINTER, POINTER_BYTES });
	type->size *= 2;
}

static void read_enum(struct debug_types *types, Dwarf_Die *entry, struct data_type *type,
		      unsigned depth)
{
	const struct data_type *base = type_of(types, entry, depth);
	size_t combined = 0;

	type->kind = DATA_ENUM;
	type->size = type->alignment = type->size ?: base->size;
	type->is_unsigned = base->kind == DATA_UNSIGNED;
	for (Dwarf_Die child = {}; debug_entry_next(entry, &child);) {
		Dwarf_Attribute attribute;
		Dwarf_Sword value = 0;

		if (!dwarf_attr(&child, DW_AT_const_value, &attribute))
			continue;
		// A form of fixed size has no sign of its own, and compilers use it for what has
		// none.
		if (dwarf_whatform(&attribute) == DW_FORM_sdata ||
		    dwarf_whatform(&attribute) == DW_FORM_implicit_const)
			dwarf_formsdata(&attribute, &value);
		else
			dwarf_formudata(&attribute, (Dwarf_Word *)&value);
		array_push(&type->members,
			   (struct data_member){ dwarf_diename(&child),
						 .constant = (int64_t)extend_integer(
							 value, type->size, type->is_unsigned) });
		combined += __builtin_popcountll(value) > 1;
	}
	type->is_flags = combined * 4 < type->members.count;
}

static uint32_t bounded_size(uint64_t size)
{
	return MIN(size, INT32_MAX);
}

static void read_array(struct debug_types *types, Dwarf_Die *entry, struct data_type *type,
		       unsigned depth)
{
	const struct data_type *element = type_of(types, entry, depth);
	uint32_t counts[8], rank = 0;

	for (Dwarf_Die range = {}; debug_entry_next(entry, &range);) {
		uint64_t count = debug_entry_number(&range, DW_AT_upper_bound, UINT64_MAX) + 1;

		if (dwarf_tag(&range) == DW_TAG_subrange_type && rank < ARRAY_SIZE(counts))
			counts[rank++] =
				bounded_size(debug_entry_number(&range, DW_AT_count, count));
	}
	while (rank--) {
		*type = (struct data_type){ DATA_ARRAY,
					    bounded_size((uint64_t)counts[rank] * element->size),
					    .element = element, .count = counts[rank],
					    .alignment = element->alignment };
		element = rank ? new_type(types, *type) : NULL;
	}
	type->is_vector = type->element && debug_entry_flag(entry, DW_AT_GNU_vector);
	if (type->is_vector)
		type->alignment = type->size;
}

static uint64_t member_offset(Dwarf_Die *entry)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;

	if (!dwarf_attr(entry, DW_AT_data_member_location, &attribute))
		return 0;
	// Here libdw gives a plain number as an addition too.
	if (dwarf_getlocation(&attribute, &operations, &count) == 0 && count == 1 &&
	    operations->atom == DW_OP_plus_uconst)
		return bounded_size(operations->number);
	return INT32_MAX; // a virtual base, which is out of reach
}

static void add_member(struct debug_types *types, Dwarf_Die *entry, struct data_type *type,
		       unsigned depth)
{
	struct data_member member = {
		.name = dwarf_diename(entry),
		.type = type_of(types, entry, depth),
		.bit_offset =
			debug_entry_number(entry, DW_AT_data_bit_offset, 8 * member_offset(entry)),
		.bit_size = bounded_size(debug_entry_number(entry, DW_AT_bit_size, 0)),
		.is_hidden = debug_entry_flag(entry, DW_AT_artificial),
	};
	uint64_t unit = debug_entry_number(entry, DW_AT_byte_size, member.type->size);

	// The older form counts from the top bit of the field's storage unit.
	if (dwarf_hasattr(entry, DW_AT_bit_offset))
		member.bit_offset +=
			8 * unit - debug_entry_number(entry, DW_AT_bit_offset, 0) - member.bit_size;
	if (dwarf_tag(entry) == DW_TAG_inheritance)
		member.is_hidden = member.type->is_empty;
	array_push(&type->members, member);
	type->is_empty &= member.type->is_empty;

	const struct data_type *inner = member.type;

	while (inner->element)
		inner = inner->element;
	type->is_pinned |= inner->is_pinned;

	uint32_t alignment =
		bounded_size(debug_entry_number(entry, DW_AT_alignment, member.type->alignment));

	// A member that is out of line shows that the struct is packed.
	if (member.bit_size || member.bit_offset % (8ULL * (alignment ?: 1)) == 0)
		type->alignment = type->member_alignment = MAX(type->alignment, alignment);
}

// Whether its one parameter after `this` is a reference to the class.
static bool takes_own_reference(Dwarf_Die *method, Dwarf_Die *class)
{
	const char *name = NULL;
	size_t count = 0;
	bool found = false;

	for (Dwarf_Die parameter = {}; debug_entry_next(method, &parameter);) {
		Dwarf_Die reference, target;

		if (dwarf_tag(&parameter) != DW_TAG_formal_parameter ||
		    debug_entry_flag(&parameter, DW_AT_artificial))
			continue;
		count++;
		found = peeled_type_of(&parameter, &reference, &name) &&
			dwarf_tag(&reference) != DW_TAG_pointer_type &&
			peeled_type_of(&reference, &target, &name) && target.addr == class->addr;
	}
	return found && count == 1;
}

struct special_members {
	bool provided; // a destructor, or a copy or move constructor, with code of its own
	size_t copiers, deleted_copiers;
};

static void note_method(Dwarf_Die *method, Dwarf_Die *class, struct special_members *found)
{
	const char *name = dwarf_diename(method) ?: "", *class_name = dwarf_diename(class) ?: "";
	size_t length = strcspn(class_name, "<");
	bool copies = length && strlen(name) == length && !strncmp(name, class_name, length) &&
		      takes_own_reference(method, class);
	bool deleted = debug_entry_flag(method, DW_AT_deleted);

	found->copiers += copies;
	found->deleted_copiers += copies && deleted;
	if ((copies || *name == '~') && !deleted && !debug_entry_flag(method, DW_AT_artificial) &&
	    debug_entry_number(method, DW_AT_defaulted, 0) != DW_DEFAULTED_in_class)
		found->provided = true;
}

static bool is_std_string(const struct data_type *type)
{
	return text_starts_with(type->name ?: "", "basic_string<char,") &&
	       (type->size == STD_STRING_BYTES || !type->size);
}

// clang says how a class is passed. For gcc it is worked out by the rules of the Itanium C++ ABI.
static void read_struct(struct debug_types *types, Dwarf_Die *entry, struct data_type *type,
			unsigned depth)
{
	struct special_members special = {};

	if (is_std_string(type)) {
		*type = (struct data_type){ DATA_STD_STRING, STD_STRING_BYTES,
					    .alignment = POINTER_BYTES, .is_pinned = true };
		return;
	}
	// A compiler leaves a class's definition to another unit if it has code of its own.
	type->is_pinned = type->is_incomplete = dwarf_hasattr(entry, DW_AT_declaration);
	type->is_empty = !type->is_incomplete;
	for (Dwarf_Die child = {}; debug_entry_next(entry, &child);) {
		int tag = dwarf_tag(&child);

		type->is_pinned |= debug_entry_number(&child, DW_AT_virtuality, 0) != 0;
		type->is_empty &= tag != DW_TAG_variant_part;
		if (tag == DW_TAG_subprogram)
			note_method(&child, entry, &special);
		else if (tag == DW_TAG_variant_part)
			array_push(&type->members, (struct data_member){ .type = &unknown_type });
		else if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
			 !dwarf_hasattr(&child, DW_AT_declaration))
			add_member(types, &child, type, depth);
	}
	type->kind = DATA_STRUCT;
	type->is_pinned |= special.provided ||
			   (special.copiers && special.copiers == special.deleted_copiers);
	if (dwarf_hasattr(entry, DW_AT_calling_convention))
		type->is_pinned = debug_entry_number(entry, DW_AT_calling_convention, 0) ==
				  DW_CC_pass_by_reference;
}

static void read_contents(struct debug_types *types, Dwarf_Die *entry, struct data_type *type,
			  unsigned depth)
{
	switch (dwarf_tag(entry)) {
	case DW_TAG_base_type:
		read_base(types, entry, type);
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
	case DW_TAG_unspecified_type: // nullptr_t
		read_pointer(entry, type);
		break;
	case DW_TAG_ptr_to_member_type:
		read_member_pointer(types, entry, type);
		break;
	case DW_TAG_enumeration_type:
		read_enum(types, entry, type, depth);
		break;
	case DW_TAG_array_type:
		read_array(types, entry, type, depth);
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		read_struct(types, entry, type, depth);
		break;
	default:
		break;
	}
	type->alignment = bounded_size(debug_entry_number(entry, DW_AT_alignment, type->alignment));
}

// Only a whole type is remembered, so that no type can come to hold itself.
static const struct data_type *read_type(struct debug_types *types, Dwarf_Die entry, unsigned depth)
{
	const char *name = NULL;

	if (!peel(&entry, &name))
		return &void_type;
	name = dwarf_diename(&entry) ?: name;
	if (name && dwarf_hasattr(&entry, DW_AT_declaration)) {
		bool is_enum = dwarf_tag(&entry) == DW_TAG_enumeration_type;

		debug_index_entry(
			&types->index,
			map_get_text(is_enum ? &types->index.enums : &types->index.structs, name),
			&entry);
	}

	uintptr_t key = (uintptr_t)entry.addr, known = map_get(&types->by_entry, key);

	if (known || depth > DEEPEST_TYPE)
		return known ? (const struct data_type *)known : &unknown_type;
	map_set(&types->by_entry, key, (uintptr_t)&unknown_type);

	struct data_type *type = new_type(
		types, (struct data_type){ .size = MAX(dwarf_bytesize(&entry), 0), .name = name });

	((struct read_type *)type)->entry = entry;
	read_contents(types, &entry, type, depth + 1);
	map_set(&types->by_entry, key, (uintptr_t)type);
	return type;
}

static const struct data_type *type_of(struct debug_types *types, Dwarf_Die *entry, unsigned depth)
{
	Dwarf_Die type;

	return debug_entry_follow(entry, DW_AT_type, &type) ? read_type(types, type, depth) :
							      &void_type;
}

const struct data_type *debug_types_of(struct debug_types *types, Dwarf_Die *entry)
{
	return type_of(types, entry, 0);
}

const struct data_type *debug_types_target(struct debug_types *types,
					   const struct data_type *pointer)
{
	return type_of(types, &((struct read_type *)pointer)->entry, 0);
}

const struct data_type *debug_types_find_enum(struct debug_types *types, const char *name)
{
	Dwarf_Die entry;

	if (!debug_index_entry(&types->index, map_get_text(&types->index.enums, name), &entry))
		return NULL;
	return read_type(types, entry, 0);
}
