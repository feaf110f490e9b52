// The System V ABI for x86-64, section 3.2.3: each word of a value gets a class, and the classes
// choose its registers.
#include "symbols/convention.h"

#include "symbols/instruction.h"

// Of two classes in one word the later one wins, except as merge() says.
enum word_class { CLASS_NONE, CLASS_VECTOR, CLASS_X87, CLASS_INTEGER, CLASS_MEMORY };

enum { WORD = 8, LARGEST_IN_REGISTERS = MOST_PLACES * WORD, MOST_CLASSIFIED = 1000 };

struct classes {
	enum word_class words[MOST_PLACES];
	unsigned visits; // a bound for debug information that nests types without end
};

static void merge(struct classes *classes, uint64_t offset, enum word_class added)
{
	enum word_class *word = &classes->words[MIN(offset / WORD, MOST_PLACES - 1)];
	bool clash = MIN(*word, added) == CLASS_VECTOR && MAX(*word, added) == CLASS_X87;

	*word = clash ? CLASS_MEMORY : MAX(*word, added);
}

static void classify_part(struct classes *classes, const struct data_type *type, uint64_t offset)
{
	if (++classes->visits > MOST_CLASSIFIED || offset % (type->alignment ?: 1)) {
		merge(classes, 0, CLASS_MEMORY);
	} else if (type->kind == DATA_STRUCT) {
		array_for_each(member, &type->members) {
			if (member->bit_size)
				merge(classes, offset + member->bit_offset / 8, CLASS_INTEGER);
			else
				classify_part(classes, member->type,
					      offset + member->bit_offset / 8);
		}
	} else if (type->kind == DATA_ARRAY && !type->is_vector) {
		for (uint64_t i = 0; i < MIN(type->count, LARGEST_IN_REGISTERS); i++)
			classify_part(classes, type->element, offset + i * type->element->size);
	} else if (type->kind == DATA_FLOAT || type->kind == DATA_ARRAY) {
		// The words after the first are in the same register.
		merge(classes, offset, type->is_extended ? CLASS_X87 : CLASS_VECTOR);
	} else {
		merge(classes, offset, CLASS_INTEGER);
		merge(classes, offset + subtract_or_zero(type->size, 1), CLASS_INTEGER);
	}
}

static struct classes classify(const struct data_type *type)
{
	struct classes classes = {};

	if (type->size > LARGEST_IN_REGISTERS && !type->is_vector)
		classes.words[0] = CLASS_MEMORY;
	else if (type->kind != DATA_VOID)
		classify_part(&classes, type, 0);
	if (classes.words[1] == CLASS_MEMORY)
		classes.words[0] = CLASS_MEMORY;
	return classes;
}

struct allocation {
	unsigned integers, vectors;
	uint64_t stack_bytes;
};

// A value gets all of its registers or none.
static bool take_registers(struct allocation *used, struct classes classes, struct place *places)
{
	struct allocation after = *used;
	struct place taken[MOST_PLACES] = {};

	for (size_t i = 0; i < MOST_PLACES; i++) {
		if (classes.words[i] == CLASS_INTEGER)
			taken[i] = (struct place){ PLACE_INTEGER, after.integers++ };
		else if (classes.words[i] == CLASS_VECTOR)
			taken[i] = (struct place){ PLACE_VECTOR, after.vectors++ };
		else if (classes.words[i] != CLASS_NONE)
			return false;
	}
	if (after.integers > INTEGER_REGISTERS || after.vectors > VECTOR_REGISTERS)
		return false;
	*used = after;
	memcpy(places, taken, sizeof(taken));
	return true;
}

static uint64_t round_up(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) / unit * unit;
}

static void place_argument(struct allocation *used, struct parameter *parameter)
{
	static const struct data_type address = { DATA_POINTER, WORD, .alignment = WORD };
	const struct data_type *type = parameter->type->is_pinned ? &address : parameter->type;

	parameter->is_indirect = parameter->type->is_pinned;
	if (take_registers(used, classify(type), parameter->places))
		return;
	used->stack_bytes = round_up(used->stack_bytes, MAX(type->alignment, WORD));
	parameter->places[0] = stack_place(used->stack_bytes / WORD);
	used->stack_bytes += type->size;
}

// A long double, real or complex, comes back on the x87's stack.
static bool returns_on_float_stack(const struct data_type *type)
{
	return classify(type).words[0] == CLASS_X87 ||
	       (type->kind == DATA_ARRAY && type->element->is_extended);
}

void convention_assign(struct signature *signature)
{
	struct parameter *result = &signature->result;
	struct allocation used = {}, returned = {};

	if (!result->type->is_pinned && returns_on_float_stack(result->type)) {
		result->places[0] = (struct place){ PLACE_FLOAT_STACK };
	} else if (result->type->is_pinned ||
		   !take_registers(&returned, classify(result->type), result->places)) {
		// The caller passes the result's address first, and gets it back.
		result->places[0] = (struct place){ PLACE_INTEGER };
		result->is_indirect = true;
		used.integers++;
	}
	array_for_each(parameter, &signature->parameters)
		place_argument(&used, parameter);
}

struct spoiled_registers convention_find_spoiled(const uint8_t *code, size_t size)
{
	// Their bits in a set of registers.
	static const uint8_t bits[INTEGER_REGISTERS] = { 2, 3, 1, 4, 5, 6 };
	struct spoiled_registers spoiled = {};
	struct instruction each;

	for (size_t at = 0; at < size && instruction_decode(code + at, size - at, at, &each) &&
			    each.flow < FLOW_JUMP;
	     at += each.length) {
		for (size_t i = 0; i < INTEGER_REGISTERS; i++)
			spoiled.integers |= (each.changes >> bits[i] & 1) << i;
		spoiled.vectors |= each.changes_vectors;
	}
	return spoiled;
}

struct place convention_dwarf_register(uint64_t number)
{
	static const uint8_t integers[INTEGER_REGISTERS] = { 5, 4, 1, 2, 8, 9 };
	enum { FIRST_VECTOR = 17 };

	for (size_t i = 0; i < INTEGER_REGISTERS; i++) {
		if (integers[i] == number)
			return (struct place){ PLACE_INTEGER, i };
	}
	if (number - FIRST_VECTOR < VECTOR_REGISTERS)
		return (struct place){ PLACE_VECTOR, number - FIRST_VECTOR };
	return (struct place){};
}
