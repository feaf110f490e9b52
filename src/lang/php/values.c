#include "lang/php/values.h"

#include "lang/simple_values.h"

struct simple_value php_simple_value(const zval *value)
{
	if (value && Z_ISREF_P(value))
		value = Z_REFVAL_P(value);
	switch (value ? Z_TYPE_P(value) : IS_UNDEF) {
	case IS_NULL:
		return simple_word("null");
	case IS_FALSE:
		return simple_word("false");
	case IS_TRUE:
		return simple_word("true");
	case IS_LONG:
		return simple_integer(Z_LVAL_P(value));
	case IS_DOUBLE:
		return simple_float(Z_DVAL_P(value));
	case IS_STRING:
		return simple_string(Z_STRVAL_P(value), Z_STRLEN_P(value));
	case IS_ARRAY:
		return simple_type("array");
	case IS_OBJECT:
		return simple_type(ZSTR_VAL(Z_OBJCE_P(value)->name));
	case IS_RESOURCE:
		return simple_type("resource");
	default:
		return (struct simple_value){};
	}
}

// An argument that was left out gets its default only once the function runs.
struct simple_value php_argument(const zend_execute_data *call, uint32_t index)
{
	if (index >= ZEND_CALL_NUM_ARGS(call) || Z_ISUNDEF_P(ZEND_CALL_ARG(call, index + 1)))
		return simple_word("default");
	return php_simple_value(ZEND_CALL_ARG(call, index + 1));
}
