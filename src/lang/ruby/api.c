#include "lang/ruby/api.h"

#include <stdlib.h>
#include <string.h>

#include "lang/simple_values.h"

enum { OLDEST_MAJOR = 3, HOOK_IS_SAFE = 1, HOOK_TAKES_TRACE = 4, FIXNUM_ZERO = 1 };

struct ruby ruby;

static const struct hook_import imports[] = {
#define BY_NAME(result, name, parameters) { #name, &ruby.name },
	RUBY_FUNCTIONS(BY_NAME){ "rb_cSymbol", &ruby.symbol_class },
	{ "?rb_postponed_job_register_one", &ruby.post_job },
	{},
};

bool ruby_find(void)
{
	ruby.version = loader_find("ruby_version");
	if (!ruby.version)
		return false;
	if (strtol(ruby.version, NULL, 10) < OLDEST_MAJOR) {
		hook_tell(LANGUAGE_RUBY, HOOK_REFUSES,
			  "Ruby %s cannot be traced\nuse Ruby %d.0 or later", ruby.version,
			  OLDEST_MAJOR);
		return false;
	}

	const char *missing = hook_import_all(imports);
	const char *shares_threads = getenv("RUBY_MN_THREADS") ?: "";

	if (missing)
		hook_tell(LANGUAGE_RUBY, HOOK_REFUSES,
			  "Ruby %s cannot be traced: it does not export %s\n"
			  "use a stock build, or a later callsight",
			  ruby.version, missing);
	else if (*shares_threads == '1')
		hook_tell(LANGUAGE_RUBY, HOOK_REFUSES,
			  "Ruby %s cannot be traced while its threads share the kernel's\n"
			  "unset RUBY_MN_THREADS",
			  ruby.version);
	return !missing && *shares_threads != '1';
}

void ruby_find_constants(void)
{
	ruby.nil = ruby.rb_ary_entry(ruby.rb_ary_new(), 0);
	ruby.truth = ruby.rb_obj_frozen_p(FIXNUM_ZERO);
}

// It may still be there from an earlier recording.
void ruby_add_hook(ruby_event_hook *hook, uint32_t events)
{
	ruby.rb_remove_event_hook(hook);
	ruby.rb_add_event_hook2(hook, events, ruby.nil, HOOK_IS_SAFE | HOOK_TAKES_TRACE);
}

struct simple_value ruby_text_of(VALUE string, size_t characters, enum simple_kind kind)
{
	return (struct simple_value){ kind, .text = ruby.rb_string_value_ptr(&string),
				      ruby.rb_str_offset(string, (long)characters) };
}

struct simple_value ruby_name_of(VALUE module)
{
	VALUE name = module ? ruby.rb_mod_name(module) : 0;

	// A class inside an anonymous one has that one's address in its name.
	if (ruby_type_of(name) == RUBY_STRING && *ruby.rb_string_value_ptr(&name) != '#')
		return ruby_text_of(name, METHOD_TEXT_BYTES, SIMPLE_TYPE);
	return simple_type("<anonymous>");
}

ID ruby_id(const char *name)
{
	return ruby.rb_intern2(name, (long)strlen(name));
}
