// Only Ruby's own methods tell a call's parameters and their values. If the program has redefined
// one of those, we do without.
#include "lang/ruby/values.h"

#include <stdio.h>
#include <string.h>

#include "lang/simple_values.h"

enum { SYMBOL_BYTES = 64 };

// TracePoint#parameters, as it was at the start. Any TracePoint describes the current event.
static VALUE parameters_method;

static void never_called(VALUE point, void *data)
{
}

void ruby_values_start(void)
{
	if (parameters_method)
		return;
	parameters_method =
		ruby.rb_obj_method(ruby.rb_tracepoint_new(0, RUBY_CALL, never_called, NULL),
				   ruby.rb_id2sym(ruby_id("parameters")));
	ruby.rb_gc_register_mark_object(parameters_method);
}

static bool is_built_in(VALUE object, ID method)
{
	return ruby_type_of(object) &&
	       ruby.rb_method_basic_definition_p(ruby_class_of(object), method);
}

// A parameter that is taken apart, or is a bare * or **, is "?", and has no value.
void ruby_list_parameters(struct parameters *parameters)
{
	VALUE block = ruby.rb_id2sym(ruby_id("block")), none = ruby.rb_id2sym(ruby_id("nokey"));
	VALUE all = ruby.rb_method_call(0, NULL, parameters_method);

	for (long i = 0; ruby_type_of(all) == RUBY_ARRAY && i < MOST_PARAMETERS; i++) {
		VALUE pair = ruby.rb_ary_entry(all, i);

		if (ruby_type_of(pair) != RUBY_ARRAY || ruby.rb_ary_entry(pair, 0) == block ||
		    ruby.rb_ary_entry(pair, 0) == none)
			break;

		VALUE symbol = ruby.rb_ary_entry(pair, 1);
		struct simple_value name = simple_word("?");
		char text[LONGEST_PARAMETER + 1];

		if (symbol != ruby.nil)
			name = ruby_text_of(ruby.rb_sym2str(symbol), sizeof(text), SIMPLE_WORD);
		snprintf(text, sizeof(text), "%.*s", (int)name.length, name.text);
		parameters_add(parameters, text);
	}
}

static struct simple_value read_value(VALUE value, char *room)
{
	enum ruby_type type = ruby_type_of(value);
	int unused_bits = 0;

	if (value & 1)
		return simple_integer((int64_t)value >> 1);
	if ((value & 3) == 2 || type == RUBY_FLOAT)
		return simple_float(ruby.rb_float_value(value));
	if (!value || value == ruby.nil || value == ruby.truth)
		return simple_word(!value ? "false" : value == ruby.nil ? "nil" : "true");
	if (type == RUBY_STRING)
		return ruby_text_of(value, methods_settings()->longest_string + 1, SIMPLE_STRING);
	if (type == RUBY_BIGNUM && ruby.rb_absint_size(value, &unused_bits) == sizeof(int64_t) &&
	    unused_bits)
		return simple_integer(ruby.rb_big2ll(value));

	VALUE class = ruby.rb_obj_class(value);

	if (class != *ruby.symbol_class)
		return ruby_name_of(class);

	struct simple_value name = ruby_text_of(ruby.rb_sym2str(value), SYMBOL_BYTES, SIMPLE_WORD);

	snprintf(room, SYMBOL_BYTES, ":%.*s", (int)name.length, name.text);
	return simple_word(room);
}

// To ask for any other would raise an error: `_1` is refused from Ruby 4 on.
static bool is_variable(const char *name, size_t length)
{
	return !strchr("?*&.", *name) &&
	       !(length == 2 && name[0] == '_' && name[1] >= '1' && name[1] <= '9');
}

static bool has_variable(VALUE binding, VALUE symbol)
{
	ID method = ruby_id("local_variable_defined?");

	return is_built_in(binding, method) &&
	       ruby.rb_funcallv(binding, method, 1, &symbol) == ruby.truth;
}

bool ruby_enter_with_values(struct ruby_trace *trace, struct method *method, uintptr_t key)
{
	uint32_t wanted = method_wanted_values(method) & ~WANTS_RESULT, found = 0;
	VALUE binding = wanted ? ruby.rb_tracearg_binding(trace) : 0;
	ID get = wanted ? ruby_id("local_variable_get") : 0;
	const char *name = method_description(method)->parameters;
	// On the stack, where a collection neither frees nor moves them.
	volatile VALUE objects[MOST_PARAMETERS];
	struct simple_value values[MOST_PARAMETERS];
	char symbols[MOST_PARAMETERS][SYMBOL_BYTES];

	for (unsigned i = 0; wanted >> i && is_built_in(binding, get); i++) {
		size_t length = strcspn(name, ",");
		VALUE symbol = (wanted >> i & 1) && is_variable(name, length) ?
				       ruby.rb_id2sym(ruby.rb_intern2(name, (long)length)) :
				       0;

		if (symbol && has_variable(binding, symbol)) {
			objects[i] = ruby.rb_funcallv(binding, get, 1, &symbol);
			found |= 1U << i;
		}
		name += length + !!name[length];
	}
	for (unsigned i = 0; wanted >> i; i++)
		values[i] = found >> i & 1 ? read_value(objects[i], symbols[i]) :
					     (struct simple_value){};
	return method_enter_with(method, key, values);
}

void ruby_leave_with_values(struct ruby_trace *trace, uintptr_t key)
{
	char symbol[SYMBOL_BYTES];

	if (!method_wants_result(key)) {
		method_leave(key);
		return;
	}

	struct simple_value result = read_value(ruby.rb_tracearg_return_value(trace), symbol);

	method_leave_with(key, &result);
}
