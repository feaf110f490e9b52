#include "symbols/convention.h"

struct place convention_nth_integer(unsigned number)
{
	if (number <= INTEGER_REGISTERS)
		return (struct place){ PLACE_INTEGER, number - 1 };
	return stack_place(number - 1 - INTEGER_REGISTERS);
}

struct place convention_nth_float(unsigned number, unsigned size)
{
	// The x87's are passed on the stack. Of a vector register, only the low word is copied.
	if (size > sizeof(uint64_t))
		return HAS_EXTENDED_FLOAT ? stack_place(2UL * (number - 1)) : (struct place){};
	if (number <= VECTOR_REGISTERS)
		return (struct place){ PLACE_VECTOR, number - 1 };
	return stack_place(number - 1 - VECTOR_REGISTERS);
}

unsigned convention_number_of(struct place place)
{
	if (place.kind == PLACE_STACK)
		return INTEGER_REGISTERS + place.index + 1;
	return place.kind == PLACE_INTEGER ? place.index + 1 : 0;
}
