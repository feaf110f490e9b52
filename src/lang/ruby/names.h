// The methods that stand for Ruby's methods, blocks and classes.
#pragma once

#include "lang/ruby/api.h"

// For an event that enters the method whose name is `symbol`.
struct method *ruby_method_of(struct ruby_trace *trace, VALUE symbol, bool is_in_c);
// A block has no name: it only says whose code makes the calls inside it.
struct method *ruby_method_of_block(void);
// For its objects: the role is METHOD_TYPE.
struct method *ruby_method_of_class(VALUE class);
