#include "lang/ruby/objects.h"

#include <limits.h>
#include <string.h>

#include "lang/ruby/names.h"

enum { MOST_WAITING = 256, FAREWELLS = 4 };

// Ruby's own lock guards these.
static struct waiting {
	VALUE object;
	const void *thread;
	long depth;
} waiting[MOST_WAITING];
static size_t waiting_count;
static VALUE farewells[FAREWELLS]; // methods that may not return, or return twice
static VALUE initialize;

static HOOK_THREAD_LOCAL struct {
	long depth;
	uint64_t in_c; // a bit for each of the innermost calls, from the lowest
	bool ignores;
} thread;

// Objects with no class are the interpreter's own. One may get its class after it is made.
static void measure(VALUE object)
{
	if (ruby_class_of(object) && ruby_type_of(object) < RUBY_FIRST_INTERNAL &&
	    ruby_type_of(object))
		method_allocated(
			ruby_method_of_class(ruby_type_of(object) == RUBY_CLASS ?
						     ruby.rb_class_real(ruby_class_of(object)) :
						     ruby_class_of(object)),
			ruby.rb_obj_memsize_of(object));
}

static void measure_between(size_t first, size_t end)
{
	for (size_t i = first; i < end; i++)
		measure(waiting[i].object);
	memmove(waiting + first, waiting + end, (waiting_count - end) * sizeof(*waiting));
	waiting_count -= end - first;
}

static void on_new_object(VALUE unused, struct ruby_trace *trace)
{
	VALUE object = ruby.rb_tracearg_object(trace);

	if (!methods_settings()->allocations) {
		waiting_count = 0;
		ruby.rb_remove_event_hook(on_new_object);
	} else if (!thread.ignores && ruby_type_of(object) < RUBY_FIRST_INTERNAL) {
		if (waiting_count == MOST_WAITING)
			measure_between(0, MOST_WAITING / 2);
		waiting[waiting_count++] = (struct waiting){ object, &thread, thread.depth };
	}
}

static void on_exit_of_program(VALUE unused)
{
	measure_between(0, waiting_count);
	ruby.rb_remove_event_hook(on_new_object);
}

void ruby_objects_start(void)
{
	static const char *const names[FAREWELLS] = { "exit!", "exec", "fork", "_fork" };

	// The first to be registered runs last.
	if (!farewells[0])
		ruby.rb_set_end_proc(on_exit_of_program, 0);
	for (size_t i = 0; i < FAREWELLS; i++)
		farewells[i] = ruby.rb_id2sym(ruby_id(names[i]));
	initialize = ruby.rb_id2sym(ruby_id("initialize"));
	waiting_count = 0;
	ruby_add_hook(on_new_object, RUBY_NEW_OBJECT);
}

static bool is_farewell(VALUE symbol)
{
	for (size_t i = 0; i < FAREWELLS; i++) {
		if (symbol == farewells[i])
			return true;
	}
	return false;
}

// Those that this thread has made at that depth, or further in.
static void measure_from(long depth)
{
	size_t first = waiting_count;

	while (first && waiting[first - 1].thread == &thread && waiting[first - 1].depth >= depth)
		first--;
	if (first < waiting_count)
		measure_between(first, waiting_count);
}

void ruby_objects_follow(uint32_t event, VALUE symbol)
{
	if (event & (RUBY_CALL | RUBY_C_CALL | RUBY_BLOCK_CALL)) {
		if (event == RUBY_C_CALL && is_farewell(symbol))
			measure_between(0, waiting_count);
		else if (!(thread.in_c & 1) && symbol != initialize)
			measure_from(thread.depth);
		thread.depth++;
		thread.in_c = thread.in_c << 1 | (event == RUBY_C_CALL);
	} else if (event & (RUBY_RETURN | RUBY_C_RETURN | RUBY_BLOCK_RETURN)) {
		measure_from(thread.depth--);
		thread.in_c >>= 1;
	} else {
		measure_from(LONG_MIN);
	}
}

void ruby_objects_ignore(bool ignores)
{
	thread.ignores = ignores;
}

void ruby_objects_mark(void)
{
	for (size_t i = 0; i < waiting_count; i++)
		ruby.rb_gc_mark_maybe(waiting[i].object);
}
