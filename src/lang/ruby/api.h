// CRuby, from 3.0 on, with none of its headers: one build serves every version.
#pragma once

#include "lang/hooks.h"

typedef uintptr_t VALUE;
typedef uintptr_t ID;

// What a hook is told of its event.
struct ruby_trace;

enum ruby_event {
	RUBY_CALL = 0x8,
	RUBY_RETURN = 0x10,
	RUBY_C_CALL = 0x20,
	RUBY_C_RETURN = 0x40,
	RUBY_BLOCK_CALL = 0x100,
	RUBY_BLOCK_RETURN = 0x200,
	RUBY_THREAD_BEGIN = 0x400,
	RUBY_THREAD_END = 0x800,
	RUBY_FIBER_SWITCH = 0x1000,
	RUBY_NEW_OBJECT = 0x100000, // needs a hook of its own
};

typedef void ruby_event_hook(VALUE unused, struct ruby_trace *trace);

// rb_data_type_t. With no flags, its objects are marked at every collection.
struct ruby_data_type {
	const char *name;
	void (*mark)(void *data);
	void (*release)(void *data);
	void *zeros[16];
};

#define RUBY_FUNCTIONS(F)                                                                   \
	F(size_t, rb_absint_size, (VALUE, int *))                                           \
	F(void, rb_add_event_hook2, (ruby_event_hook *, uint32_t, VALUE, int))              \
	F(VALUE, rb_ary_entry, (VALUE, long))                                               \
	F(VALUE, rb_ary_new, (void))                                                        \
	F(VALUE, rb_attr_get, (VALUE, ID))                                                  \
	F(long long, rb_big2ll, (VALUE))                                                    \
	F(void *, rb_check_typeddata, (VALUE, const struct ruby_data_type *))               \
	F(VALUE, rb_class_get_superclass, (VALUE))                                          \
	F(VALUE, rb_class_real, (VALUE))                                                    \
	F(VALUE, rb_data_typed_object_wrap, (VALUE, void *, const struct ruby_data_type *)) \
	F(VALUE, rb_fiber_current, (void))                                                  \
	F(double, rb_float_value, (VALUE))                                                  \
	F(VALUE, rb_funcallv, (VALUE, ID, int, const VALUE *))                              \
	F(size_t, rb_gc_count, (void))                                                      \
	F(void, rb_gc_mark_maybe, (VALUE))                                                  \
	F(void, rb_gc_register_mark_object, (VALUE))                                        \
	F(VALUE, rb_gv_get, (const char *))                                                 \
	F(VALUE, rb_id2sym, (ID))                                                           \
	F(ID, rb_intern2, (const char *, long))                                             \
	F(VALUE, rb_ivar_set, (VALUE, ID, VALUE))                                           \
	F(int, rb_method_basic_definition_p, (VALUE, ID))                                   \
	F(int, rb_method_boundp, (VALUE, ID, int))                                          \
	F(VALUE, rb_method_call, (int, const VALUE *, VALUE))                               \
	F(VALUE, rb_mod_name, (VALUE))                                                      \
	F(VALUE, rb_obj_class, (VALUE))                                                     \
	F(VALUE, rb_obj_frozen_p, (VALUE))                                                  \
	F(VALUE, rb_obj_method, (VALUE, VALUE))                                             \
	F(size_t, rb_obj_memsize_of, (VALUE))                                               \
	F(int, rb_remove_event_hook, (ruby_event_hook *))                                   \
	F(void, rb_set_end_proc, (void (*)(VALUE), VALUE))                                  \
	F(const char *, rb_sourcefile, (void))                                              \
	F(long, rb_str_offset, (VALUE, long))                                               \
	F(char *, rb_string_value_ptr, (volatile VALUE *))                                  \
	F(ID, rb_sym2id, (VALUE))                                                           \
	F(VALUE, rb_sym2str, (VALUE))                                                       \
	F(VALUE, rb_tracearg_binding, (struct ruby_trace *))                                \
	F(VALUE, rb_tracearg_defined_class, (struct ruby_trace *))                          \
	F(uint32_t, rb_tracearg_event_flag, (struct ruby_trace *))                          \
	F(VALUE, rb_tracearg_lineno, (struct ruby_trace *))                                 \
	F(VALUE, rb_tracearg_method_id, (struct ruby_trace *))                              \
	F(VALUE, rb_tracearg_object, (struct ruby_trace *))                                 \
	F(VALUE, rb_tracearg_return_value, (struct ruby_trace *))                           \
	F(VALUE, rb_tracearg_self, (struct ruby_trace *))                                   \
	F(VALUE, rb_tracepoint_new, (VALUE, uint32_t, void (*)(VALUE, void *), void *))

struct ruby {
	const char *version;
	VALUE nil, truth; // false is 0
	const VALUE *symbol_class;
	int (*post_job)(unsigned flags, void (*job)(void *), void *data); // may be NULL

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define AS_POINTER(result, name, parameters) result(*name) parameters;
	RUBY_FUNCTIONS(AS_POINTER)
#undef AS_POINTER
};

HOOK_EXTERN struct ruby ruby;

// False if there is no Ruby, or after refusing it. It need not be running.
bool ruby_find(void);
// Once it is, for the values that differ between versions.
void ruby_find_constants(void);

void ruby_add_hook(ruby_event_hook *hook, uint32_t events);

enum ruby_type {
	RUBY_IMMEDIATE,
	RUBY_CLASS = 2,
	RUBY_MODULE = 3,
	RUBY_FLOAT = 4,
	RUBY_STRING = 5,
	RUBY_ARRAY = 7,
	RUBY_BIGNUM = 10,
	RUBY_FIRST_INTERNAL = 0x16,
};

static inline enum ruby_type ruby_type_of(VALUE value)
{
	return (value & 7) || !value || value == ruby.nil ? RUBY_IMMEDIATE :
							    *(const VALUE *)value & 0x1f;
}

// Of an object on the heap: its singleton class if it has one, and 0 if it is hidden.
static inline VALUE ruby_class_of(VALUE object)
{
	return ((const VALUE *)object)[1];
}

// These run none of the user's code, and allocate nothing.
// Up to so many characters of a string, which the caller keeps alive.
struct simple_value ruby_text_of(VALUE string, size_t characters, enum simple_kind kind);
// Of a class or a module; "<anonymous>" if it has none.
struct simple_value ruby_name_of(VALUE module);

ID ruby_id(const char *name);
