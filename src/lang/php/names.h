// What PHP's functions are called.
#pragma once

#include "lang/php/api.h"
#include "runtime/methods.h"

// For a call that is beginning. NULL for the code of eval(), which is part of its caller.
struct method *php_method_of(const zend_execute_data *call);
