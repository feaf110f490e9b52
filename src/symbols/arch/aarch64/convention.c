// The Procedure Call Standard for the Arm 64-bit Architecture, "Parameter passing rules".
#include "symbols/convention.h"

enum { WORD = 8, LARGEST_IN_INTEGERS = 2 * WORD, MOST_CLASSIFIED = 1000 };

// The search for a homogeneous aggregate: up to four floats, or short vectors, of one type.
struct elements {
	const struct data_type *type;
	unsigned visits; // a bound for debug information that nests types without end
};

static bool is_homogeneous(struct elements *elements, const struct data_type *type)
{
	if (++elements->visits > MOST_CLASSIFIED)
		return false;
	if (type->kind == DATA_FLOAT || type->is_vector) {
		elements->type = elements->type ?: type;
		return type->size && type->size == elements->type->size &&
		       type->kind == elements->type->kind &&
		       (!type->is_vector || type->size == WORD || type->size == 2 * WORD);
	}
	if (type->kind == DATA_ARRAY)
		return is_homogeneous(elements, type->element);
	if (type->kind != DATA_STRUCT)
		return false;

	// Padding, which alignment can add, makes it an ordinary struct. A union's members overlap.
	uint64_t filled = 0;

	array_for_each(member, &type->members) {
		if (member->type->is_empty)
			continue;
		if (member->bit_offset / 8 > filled || !is_homogeneous(elements, member->type))
			return false;
		filled = MAX(filled, member->bit_offset / 8 + member->type->size);
	}
	return filled == type->size;
}

// What is asked of a struct as a whole does not count.
static uint32_t natural_alignment(const struct data_type *type)
{
	return type->kind == DATA_STRUCT ? type->member_alignment : type->alignment;
}

// The size of each part, if the value goes in vector registers. Otherwise 0.
static unsigned vector_part_size(const struct data_type *type)
{
	struct elements elements = {};

	if (type->is_pinned || !is_homogeneous(&elements, type) || !elements.type)
		return 0;

	unsigned size = elements.type->size;

	return type->size / size <= MOST_PLACES ? size : 0;
}

struct allocation {
	unsigned integers, vectors;
	uint64_t stack_words;
};

// A value gets all of its registers or none, and then no later one gets any of that kind.
static bool take_registers(unsigned *used, unsigned available, enum place_kind kind, unsigned count,
			   struct place *places)
{
	bool fits = *used + count <= available;

	for (unsigned i = 0; fits && i < count; i++)
		places[i] = (struct place){ kind, *used + i };
	*used = fits ? *used + count : available;
	return fits;
}

static void place_value(struct allocation *used, struct parameter *parameter)
{
	const struct data_type *type = parameter->type;
	unsigned part = vector_part_size(type);

	parameter->is_indirect = type->is_pinned || (!part && type->size > LARGEST_IN_INTEGERS);

	unsigned words = parameter->is_indirect ? 1 : (type->size + WORD - 1) / WORD;
	bool is_paired = words > 1 && natural_alignment(type) > WORD;

	if (part && take_registers(&used->vectors, VECTOR_REGISTERS, PLACE_VECTOR,
				   type->size / part, parameter->places)) {
		parameter->place_bytes = part;
		return;
	}
	used->integers += !part && is_paired && used->integers % 2;
	if (!part && take_registers(&used->integers, INTEGER_REGISTERS, PLACE_INTEGER, words,
				    parameter->places))
		return;
	used->stack_words += is_paired && used->stack_words % 2;
	parameter->places[0] = stack_place(used->stack_words);
	used->stack_words += words;
}

void convention_assign(struct signature *signature)
{
	struct parameter *result = &signature->result;
	struct allocation used = {}, returned = {};

	if (result->type->kind != DATA_VOID)
		place_value(&returned, result);
	if (result->is_indirect) // see RETURNS_RESULT_ADDRESS
		result->places[0] = (struct place){};
	array_for_each(parameter, &signature->parameters)
		place_value(&used, parameter);
}

// The hook is at the function's entry.
struct spoiled_registers convention_find_spoiled(const uint8_t *code, size_t size)
{
	return (struct spoiled_registers){};
}

struct place convention_dwarf_register(uint64_t number)
{
	enum { FIRST_VECTOR = 64 };

	if (number < INTEGER_REGISTERS)
		return (struct place){ PLACE_INTEGER, number };
	if (number - FIRST_VECTOR < VECTOR_REGISTERS)
		return (struct place){ PLACE_VECTOR, number - FIRST_VECTOR };
	return (struct place){};
}
