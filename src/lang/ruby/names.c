// Classes and paths are known by their addresses, which a collection can free or move. To keep them
// alive would change the program, so what is cached holds only until the next collection.
#include "lang/ruby/names.h"

#include <stdio.h>
#include <string.h>

#include "lang/method_cache.h"
#include "lang/own_code.h"
#include "lang/ruby/values.h"
#include "lang/simple_values.h"

enum { NAME_BYTES = 512, ONLY_PUBLIC = 1 };

static uintptr_t stamp(void)
{
	return ruby.rb_gc_count() << 1 | methods_settings()->has_values;
}

static enum method_role role_of(const char *file)
{
	if (!file || *file == '<')
		return METHOD_LIBRARY;
	return own_code_is_typed(file) ? METHOD_OWN : own_code_role(file);
}

// The class or module whose singleton class that is, among `self` and its ancestors; or 0.
static VALUE find_attached(VALUE self, VALUE singleton)
{
	enum ruby_type type = ruby_type_of(self);

	if (type != RUBY_CLASS && type != RUBY_MODULE)
		return 0;
	while (ruby_type_of(self) && ruby_class_of(self) != singleton)
		self = type == RUBY_CLASS ? ruby.rb_class_get_superclass(self) : 0;
	return ruby_type_of(self) ? self : 0;
}

// Class.method, for a class's own methods too. Only where that could mean two is one of them
// Class.self.method.
static void spell(char *name, size_t size, struct ruby_trace *trace, VALUE owner, VALUE symbol)
{
	bool is_singleton = ruby_type_of(owner) == RUBY_CLASS && ruby.rb_class_real(owner) != owner;
	VALUE attached = is_singleton ? find_attached(ruby.rb_tracearg_self(trace), owner) : 0;
	bool has_name = symbol != ruby.nil;
	bool is_ambiguous =
		is_singleton &&
		(!attached || (has_name && ruby.rb_method_boundp(attached, ruby.rb_sym2id(symbol),
								 ONLY_PUBLIC)));
	struct simple_value method =
		has_name ? ruby_text_of(ruby.rb_sym2str(symbol), NAME_BYTES, SIMPLE_WORD) :
			   simple_word("?");

	if (is_singleton)
		owner = attached ?: ruby.rb_class_real(owner);

	struct simple_value class = ruby_name_of(ruby_type_of(owner) ? owner : 0);

	snprintf(name, size, "%.*s.%s%.*s", (int)class.length, class.text,
		 is_ambiguous ? "self." : "", (int)method.length, method.text);
}

static __attribute__((noinline)) struct method *name_method(struct method_key key,
							    struct ruby_trace *trace)
{
	const char *file = own_code_anchor((const char *)key.words[2]);
	char name[NAME_BYTES];
	struct parameters parameters = {};
	struct method_description description = { LANGUAGE_RUBY, role_of(file), name, file };

	spell(name, sizeof(name), trace, key.words[0], key.words[1]);
	if (file)
		description.line = ruby.rb_tracearg_lineno(trace) >> 1;
	if (file && methods_settings()->has_values) {
		ruby_list_parameters(&parameters);
		description.parameters = parameters.text;
	}
	return method_cache_add(key, &description);
}

struct method *ruby_method_of(struct ruby_trace *trace, VALUE symbol, bool is_in_c)
{
	struct method_key key = { { ruby.rb_tracearg_defined_class(trace), symbol,
				    is_in_c ? 0 : (uintptr_t)ruby.rb_sourcefile() },
				  stamp() };

	return method_cache_find(key) ?: name_method(key, trace);
}

struct method *ruby_method_of_block(void)
{
	const char *file = ruby.rb_sourcefile();
	struct method_key key = { { 0, (uintptr_t)&ruby, (uintptr_t)file }, stamp() };
	struct method *method = method_cache_find(key);

	if (method)
		return method;

	struct method_description description = { LANGUAGE_RUBY, role_of(own_code_anchor(file)) };

	return method_cache_add(key, &description);
}

struct method *ruby_method_of_class(VALUE class)
{
	struct method_key key = { { class }, stamp() };
	struct method *type = method_cache_find(key);

	if (type)
		return type;

	struct simple_value known = ruby_name_of(ruby.rb_class_real(class));
	char name[NAME_BYTES];

	snprintf(name, sizeof(name), "%.*s", (int)known.length, known.text);
	return method_cache_add(key,
				&(struct method_description){ LANGUAGE_RUBY, METHOD_TYPE, name });
}
