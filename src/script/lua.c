// Lua 5.1, by LuaJIT. The bottom of Lua's stack holds the handler of errors, then the callbacks.
#include <errno.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>

#include "base/late_library.h"
#include "script/interpreter.h"

enum { HANDLER_INDEX = 1, FIRST_CALLBACK_INDEX = 2 };

// clang-format off
#define LUA_FUNCTIONS(X) \
	X(luaL_newstate) X(luaL_openlibs) X(luaL_loadbuffer) X(luaL_traceback) X(luaL_callmeta) \
	X(lua_close) X(lua_pcall) X(lua_error) X(lua_settop) X(lua_type) X(lua_pushvalue) \
	X(lua_pushcclosure) X(lua_pushstring) X(lua_pushnumber) X(lua_pushboolean) \
	X(lua_createtable) X(lua_getfield) X(lua_setfield) X(lua_rawget) X(lua_rawgeti) \
	X(lua_rawseti) X(lua_objlen) X(lua_tolstring) X(lua_tointeger) X(lua_toboolean) \
	X(lua_pushlstring)
// clang-format on

static struct {
	LUA_FUNCTIONS(LATE_POINTER)
} api;

static lua_State *lua;
static struct script_stop *stop;

static int add_traceback(lua_State *state)
{
	bool converted = api.luaL_callmeta(state, 1, "__tostring");
	const char *message = api.lua_tolstring(state, converted ? -1 : 1, NULL);

	api.luaL_traceback(state, state, message ?: "an error that is not a string", 1);
	return 1;
}

// Takes the place of os.exit, which would end the recorder with its trace unfinished.
static int exit_script(lua_State *state)
{
	bool is_boolean = api.lua_type(state, 1) == LUA_TBOOLEAN;

	stop->cause = STOP_EXITED;
	stop->status = is_boolean ? !api.lua_toboolean(state, 1) :
				    (int)(api.lua_tointeger(state, 1) & 0xff);
	api.lua_pushstring(state, "exit");
	return api.lua_error(state);
}

static void fail(const char *traceback)
{
	if (!stop->cause)
		*stop = (struct script_stop){ STOP_RAISED, 0, xstrdup(traceback ?: "no message") };
}

// Lua's print does not look at what its writes return.
static void check_output(void)
{
	if (likely(!ferror_unlocked(stdout)) || stop->cause > STOP_EXITED)
		return;
	if (errno == EPIPE)
		stop->cause = STOP_CLOSED_PIPE;
	else
		*stop = (struct script_stop){
			STOP_FAILED, 0, xasprintf("cannot write the output: %s", strerror(errno))
		};
}

// The function and its arguments are on the stack.
static void run(int arguments)
{
	if (unlikely(api.lua_pcall(lua, arguments, 0, HANDLER_INDEX)))
		fail(api.lua_tolstring(lua, -1, NULL));
	check_output();
}

static struct error *start(struct script_stop *given)
{
	void *library;
	struct error *err = late_library_open("libluajit-5.1.so.2", &library) ?:
				    late_library_bind(library, LUA_FUNCTIONS(LATE_NAME), &api);

	if (err)
		return error_hint(error_wrap(err, "cannot load LuaJIT"), "install libluajit-5.1-2");
	stop = given;
	lua = must_have_memory(api.luaL_newstate());
	api.luaL_openlibs(lua);
	api.lua_getfield(lua, LUA_GLOBALSINDEX, "os");
	api.lua_pushcclosure(lua, exit_script, 0);
	api.lua_setfield(lua, -2, "exit");
	api.lua_settop(lua, 0);
	api.lua_pushcclosure(lua, add_traceback, 0);
	return NULL;
}

// Past any metatable, as a script may have made reading an unset global an error.
static int push_global(const char *name)
{
	api.lua_pushstring(lua, name);
	api.lua_rawget(lua, LUA_GLOBALSINDEX);
	return api.lua_type(lua, -1);
}

static void read_patterns(struct strings *patterns)
{
	int type = push_global("UFTRACE_FUNCS");
	size_t count = type == LUA_TTABLE ? api.lua_objlen(lua, -1) : 0;
	bool sound = type == LUA_TTABLE || type == LUA_TNIL;

	for (size_t i = 1; i <= count && sound; i++) {
		api.lua_rawgeti(lua, -1, (int)i);
		sound = api.lua_type(lua, -1) == LUA_TSTRING;
		if (sound)
			array_push(patterns, xstrdup(api.lua_tolstring(lua, -1, NULL)));
		api.lua_settop(lua, -2);
	}
	api.lua_settop(lua, -2);
	if (!sound)
		fail("UFTRACE_FUNCS must be a list of strings, such as { \"main\", \"^parse_\" }");
}

static void load(const char *path, const struct buffer *source,
		 struct script_definitions *definitions)
{
	_cleanup_free_ char *name = xasprintf("@%s", path);

	if (api.luaL_loadbuffer(lua, (const char *)source->items, source->count, name))
		fail(api.lua_tolstring(lua, -1, NULL));
	else
		run(0);
	if (stop->cause)
		return;
	read_patterns(&definitions->patterns);
	for (size_t i = 0; i < CALLBACK_COUNT; i++)
		definitions->callbacks[i] = push_global(callback_names[i]) == LUA_TFUNCTION;
}

static void set_number(const char *key, uint64_t number)
{
	api.lua_pushnumber(lua, (lua_Number)number);
	api.lua_setfield(lua, -2, key);
}

static void set_text(const char *key, const char *text)
{
	api.lua_pushstring(lua, text);
	api.lua_setfield(lua, -2, key);
}

static void begin(const struct script_options *options)
{
	api.lua_pushvalue(lua, FIRST_CALLBACK_INDEX + CALLBACK_BEGIN);
	api.lua_createtable(lua, 0, 3);
	api.lua_pushboolean(lua, options->recording);
	api.lua_setfield(lua, -2, "record");
	set_text("version", options->version);
	api.lua_createtable(lua, 0, 0);
	for (int i = 0; options->commands[i]; i++) {
		api.lua_pushstring(lua, options->commands[i]);
		api.lua_rawseti(lua, -2, i + 1);
	}
	api.lua_setfield(lua, -2, "cmds");
	run(1);
}

static void push_value(const struct script_value *value)
{
	if (value->type == SCRIPT_TEXT)
		api.lua_pushlstring(lua, (const char *)value->text.items, value->text.count);
	else if (value->type == SCRIPT_REAL)
		api.lua_pushnumber(lua, value->real);
	else if (value->type != SCRIPT_UNSIGNED)
		api.lua_pushnumber(lua, (lua_Number)(int64_t)value->integer);
	else
		api.lua_pushnumber(lua, (lua_Number)value->integer);
}

static void set_values(enum callback callback, const struct script_context *context)
{
	if (callback == CALLBACK_ENTRY) {
		api.lua_createtable(lua, (int)context->value_count, 0);
		for (size_t i = 0; i < context->value_count; i++) {
			push_value(&context->values[i]);
			api.lua_rawseti(lua, -2, (int)i + 1);
		}
	} else {
		push_value(context->values);
	}
	api.lua_setfield(lua, -2, callback == CALLBACK_EXIT ? "retval" : "args");
}

static void call(enum callback callback, const struct script_context *context)
{
	api.lua_pushvalue(lua, FIRST_CALLBACK_INDEX + callback);
	api.lua_createtable(lua, 0, 7);
	set_number("tid", context->tid);
	set_number("depth", context->depth);
	set_number("timestamp", context->timestamp);
	set_number("duration", context->duration); // uftrace gives Lua's entries one too
	set_number("address", context->address);
	set_text("name", context->name);
	if (context->on_fiber)
		set_number("fiber", context->fiber);
	if (context->value_count)
		set_values(callback, context);
	run(1);
}

static void end(void)
{
	api.lua_pushvalue(lua, FIRST_CALLBACK_INDEX + CALLBACK_END);
	run(0);
}

static void flush(void)
{
	fflush(stdout);
	check_output();
}

static void finish(void)
{
	api.lua_close(lua);
	flush();
}

const struct interpreter lua_interpreter = { ".lua", "--", start, load,	 begin,
					     call,   end,  flush, finish };
