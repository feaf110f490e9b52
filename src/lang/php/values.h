// Arguments and results.
#pragma once

#include "lang/php/api.h"
#include "runtime/methods.h"

// `value` may be NULL. Neither runs any of the program's code.
struct simple_value php_simple_value(const zval *value);
struct simple_value php_argument(const zend_execute_data *call, uint32_t index);
