#include "lang/tcl/values.h"

#include "lang/simple_values.h"

static bool has_type(const Tcl_Obj *value, const char *name)
{
	return value->typePtr && strcmp(value->typePtr->name, name) == 0;
}

// A number that is still only text, as a literal is at first.
static bool read_integer(const Tcl_Obj *value, int64_t *ret)
{
	bool is_negative = *value->bytes == '-';
	const char *digits = value->bytes + is_negative;
	size_t count = strspn(digits, "0123456789");

	if (!count || count > 18 || digits[count] || (*digits == '0' && (count > 1 || is_negative)))
		return false;
	*ret = strtoll(value->bytes, NULL, 10);
	return true;
}

struct simple_value values_read(const Tcl_Obj *value)
{
	int64_t number;

	if (has_type(value, "int"))
		return simple_integer(value->internalRep.longValue);
	if (has_type(value, "double"))
		return simple_float(value->internalRep.doubleValue);
	if (!value->bytes)
		return simple_type(value->typePtr->name);
	if (read_integer(value, &number))
		return simple_integer(number);
	return simple_string(value->bytes, value->length);
}
