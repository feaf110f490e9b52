// Ruby, through the event hooks that TracePoint is built on. Under launch they are set just before
// the script runs, when the interpreter has loaded RubyGems and whatever -r names.
#include <limits.h>
#include <stdio.h>

#include "lang/own_code.h"
#include "lang/ruby/fibers.h"
#include "lang/ruby/names.h"
#include "lang/ruby/objects.h"
#include "lang/ruby/values.h"

// A method's key is its name. These two are no symbol.
enum { BLOCK_KEY = 1, MAIN_KEY = 3 };

enum {
	ENTERS = RUBY_CALL | RUBY_C_CALL,
	LEAVES = RUBY_RETURN | RUBY_C_RETURN,
	EVENTS = ENTERS | LEAVES | RUBY_BLOCK_CALL | RUBY_BLOCK_RETURN | RUBY_THREAD_BEGIN |
		 RUBY_THREAD_END | RUBY_FIBER_SWITCH,
};

static bool is_found;
static struct method_settings wanted;
static HOOK_THREAD_LOCAL bool has_root;

HOOK_EXPORT int ruby_run_node(void *node);

// False when nothing is being recorded.
static inline bool pass_on(struct ruby_trace *trace, uint32_t event, VALUE symbol)
{
	if (event & ENTERS) {
		struct method *method = ruby_method_of(trace, symbol, event == RUBY_C_CALL);

		return wanted.has_values ? ruby_enter_with_values(trace, method, symbol) :
					   method_enter(method, symbol);
	}
	if (event == RUBY_BLOCK_CALL)
		return method_enter(ruby_method_of_block(), BLOCK_KEY);
	if ((event & LEAVES) && wanted.has_values)
		ruby_leave_with_values(trace, symbol);
	else if (event & (LEAVES | RUBY_BLOCK_RETURN))
		method_leave(event & LEAVES ? symbol : BLOCK_KEY);
	else if (event == RUBY_FIBER_SWITCH)
		ruby_fibers_follow();
	else if (event == RUBY_THREAD_END)
		methods_lose_track(); // the kernel's thread is kept for the next one
	return true;
}

static void on_event(VALUE unused, struct ruby_trace *trace)
{
	uint32_t event = ruby.rb_tracearg_event_flag(trace);
	VALUE symbol = event & (ENTERS | LEAVES) ? ruby.rb_tracearg_method_id(trace) : 0;
	bool goes_on;

	if (wanted.allocations) {
		ruby_objects_follow(event, symbol);
		ruby_objects_ignore(true);
	}
	if (event == RUBY_THREAD_BEGIN || (!has_root && event != RUBY_FIBER_SWITCH)) {
		has_root = true;
		methods_switch_fiber(0);
		ruby_fibers_mark_root();
	}
	goes_on = wanted.calls ? pass_on(trace, event, symbol) : methods_want(LANGUAGE_RUBY);
	if (wanted.allocations)
		ruby_objects_ignore(false);
	if (!goes_on)
		ruby.rb_remove_event_hook(on_event);
}

static void mark(void *unused)
{
	ruby_objects_mark();
	methods_visit_saved_registers(ruby.rb_gc_mark_maybe);
}

static const char *find_script(char *path, size_t size)
{
	volatile VALUE name = ruby.rb_gv_get("$0");

	if (ruby_type_of(name) != RUBY_STRING)
		return NULL;

	struct simple_value text = ruby_text_of(name, size, SIMPLE_WORD);

	snprintf(path, size, "%.*s", (int)text.length, text.text);
	return path;
}

static void install(const char *script)
{
	static const struct ruby_data_type marker_type = { "callsight", mark };
	static bool has_marker;

	wanted = *methods_settings();
	own_code_start(script);
	if (!has_marker)
		ruby.rb_gc_register_mark_object(
			ruby.rb_data_typed_object_wrap(0, &ruby, &marker_type));
	has_marker = has_root = true;
	ruby_fibers_mark_root();
	if (wanted.has_values)
		ruby_values_start();
	if (wanted.allocations)
		ruby_objects_start();
	// Without these events, Ruby's operators keep their fast paths.
	bool skips_c = wanted.library_level == LIBRARY_NONE && !wanted.allocations;

	ruby_add_hook(on_event, EVENTS & ~(skips_c ? RUBY_C_CALL | RUBY_C_RETURN : 0));
	hook_tell(LANGUAGE_RUBY, HOOK_STARTED, "Ruby %s", ruby.version);
}

int ruby_run_node(void *node)
{
	typeof(ruby_run_node) *real = loader_find_next("ruby_run_node");
	int (*is_executable)(void *, int *) = loader_find_next("ruby_executable_node");
	char path[PATH_MAX];

	// There is none after `ruby -v`, or a syntax error.
	if (!is_found || !is_executable(node, NULL))
		return real(node);
	ruby_find_constants();

	const char *script = find_script(path, sizeof(path));

	install(script);
	method_enter(method_intern(&(struct method_description){
			     LANGUAGE_RUBY, METHOD_OWN, "<main>", own_code_anchor(script), 1 }),
		     MAIN_KEY);

	int status = real(node);

	methods_switch_fiber(0);
	method_leave(MAIN_KEY);
	return status;
}

static void start(void)
{
	is_found = ruby_find();
	if (is_found && !loader_find_next("ruby_run_node"))
		hook_tell(LANGUAGE_RUBY, HOOK_REFUSES,
			  "Ruby %s cannot be traced from its start, as it has no libruby.so\n"
			  "build it with --enable-shared, or start it and use --attach",
			  ruby.version);
}

static void install_late(void *unused)
{
	char path[PATH_MAX];

	ruby_find_constants();
	install(find_script(path, sizeof(path)));
}

// The job runs when a thread of Ruby's next looks for signals.
static void start_late(void)
{
	if (ruby_find() && !(ruby.post_job && ruby.post_job(0, install_late, NULL)))
		hook_tell(LANGUAGE_RUBY, HOOK_REFUSES,
			  "Ruby %s takes no job from us while it runs\nstart it under callsight",
			  ruby.version);
}

const struct language_hook ruby_hook = { LANGUAGE_RUBY, start, start_late };
