// Only Python's stable ABI is used, and none of its macros, so any libpython from 3.9 on will do.
#define Py_LIMITED_API 0x03090000
#include <Python.h>

#include "base/late_library.h"
#include "script/interpreter.h"

enum { OLDEST_MINOR = 9, NEWEST_MINOR = 30 };

// clang-format off
#define PYTHON_FUNCTIONS(X) \
	X(Py_InitializeEx) X(Py_FinalizeEx) X(Py_IncRef) X(Py_DecRef) X(Py_CompileString) \
	X(PyImport_ExecCodeModule) X(PyObject_GetAttrString) X(PyObject_CallFunctionObjArgs) \
	X(PyErr_Fetch) X(PyErr_NormalizeException) X(PyErr_Clear) X(PyDict_New) X(PyDict_Copy) \
	X(PyDict_SetItem) X(PyDict_GetItemString) X(PyTuple_New) X(PyTuple_SetItem) \
	X(PyTuple_GetItem) X(PyTuple_Size) X(PyLong_FromLongLong) X(PyLong_FromUnsignedLongLong) \
	X(PyLong_AsLong) X(PyFloat_FromDouble) X(PyBool_FromLong) X(PyUnicode_DecodeUTF8) \
	X(PyUnicode_DecodeFSDefault) X(PyUnicode_InternFromString) X(PyBytes_FromStringAndSize) \
	X(PyBytes_AsString) X(PyCallable_Check)

enum key {
	KEY_TID, KEY_DEPTH, KEY_TIMESTAMP, KEY_ADDRESS, KEY_NAME, KEY_DURATION, KEY_ARGS, KEY_RETVAL,
	KEY_FIBER, KEY_RECORD, KEY_VERSION, KEY_CMDS, KEY_COUNT,
};

static const char *const key_names[KEY_COUNT] = {
	"tid", "depth", "timestamp", "address", "name", "duration", "args", "retval",
	"fiber", "record", "version", "cmds",
};
// clang-format on

extern const char python_loader[]; // loader.py

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

// Py_FinalizeEx() is documented to leave some of Python's memory unfreed.
const char *__lsan_default_suppressions(void)
{
	return "leak:libpython3";
}

const char *__lsan_default_options(void)
{
	return "print_suppressions=0";
}
#endif

static struct {
	PYTHON_FUNCTIONS(LATE_POINTER)
} api;

static struct {
	struct script_stop *stop;
	PyObject *loader;
	PyObject *callbacks[CALLBACK_COUNT];
	PyObject *keys[KEY_COUNT];
	// Copying a dictionary that has the usual keys is quicker than growing a new one.
	PyObject *blanks[CALLBACK_COUNT];
	ARRAY(PyObject *) names; // by function
} python;

static void release(PyObject **object)
{
	api.Py_DecRef(*object);
}

#define _cleanup_object_ _cleanup_(release)

// The version that the program was built with comes first, then the newest.
static struct error *open_library(void **ret)
{
	const char *chosen = getenv("CALLSIGHT_LIBPYTHON");

	if (chosen && *chosen)
		return late_library_open(chosen, ret);
	for (int minor = NEWEST_MINOR + 1; minor >= OLDEST_MINOR; minor--) {
		_cleanup_free_ char *file = xasprintf(
			"libpython3.%d.so.1.0", minor > NEWEST_MINOR ? PY_MINOR_VERSION : minor);

		error_free(late_library_open(file, ret));
		if (*ret)
			return NULL;
	}
	return error_new("there is no libpython of version 3.%d or later", OLDEST_MINOR);
}

// Gives NULL if that raises an exception. Arguments end at the first NULL.
static PyObject *call_loader(const char *name, PyObject *first, PyObject *second)
{
	_cleanup_object_ PyObject *function = api.PyObject_GetAttrString(python.loader, name);

	return api.PyObject_CallFunctionObjArgs(function, first, second, NULL);
}

static void take_exception(void)
{
	_cleanup_object_ PyObject *type = NULL, *error = NULL, *frames = NULL;

	api.PyErr_Fetch(&type, &error, &frames);
	api.PyErr_NormalizeException(&type, &error, &frames);

	_cleanup_object_ PyObject *parts = call_loader("explain", error, frames);

	free(python.stop->traceback);
	if (!parts) {
		api.PyErr_Clear();
		*python.stop = (struct script_stop){ STOP_FAILED, 0,
						     xstrdup("its exception cannot be printed") };
		return;
	}
	*python.stop = (struct script_stop){
		api.PyLong_AsLong(api.PyTuple_GetItem(parts, 0)),
		api.PyLong_AsLong(api.PyTuple_GetItem(parts, 1)),
		xstrdup(api.PyBytes_AsString(api.PyTuple_GetItem(parts, 2))),
	};
}

// Takes over the result of a call.
static void check(PyObject *result)
{
	if (unlikely(!result))
		take_exception();
	api.Py_DecRef(result);
}

// Takes over the value.
static void set(PyObject *dictionary, enum key key, PyObject *value)
{
	api.PyDict_SetItem(dictionary, python.keys[key], must_have_memory(value));
	api.Py_DecRef(value);
}

static struct error *start(struct script_stop *stop)
{
	void *library;
	struct error *err = open_library(&library) ?:
				    late_library_bind(library, PYTHON_FUNCTIONS(LATE_NAME), &api);

	if (err)
		return error_hint(error_wrap(err, "cannot load Python"),
				  "install libpython%d.%d, or name its file in CALLSIGHT_LIBPYTHON",
				  PY_MAJOR_VERSION, PY_MINOR_VERSION);
	api.Py_InitializeEx(false); // signals stay ours

	_cleanup_object_ PyObject *code =
		api.Py_CompileString(python_loader, "<callsight>", Py_file_input);

	python.stop = stop;
	python.loader = code ? api.PyImport_ExecCodeModule("_callsight", code) : NULL;
	if (!python.loader)
		return error_hint(error_new("Python cannot import from its standard library"),
				  "check PYTHONHOME and PYTHONPATH");
	for (size_t key = 0; key < KEY_COUNT; key++)
		python.keys[key] = must_have_memory(api.PyUnicode_InternFromString(key_names[key]));
	for (size_t callback = CALLBACK_ENTRY; callback <= CALLBACK_EVENT; callback++) {
		python.blanks[callback] = must_have_memory(api.PyDict_New());
		for (size_t key = 0; key < KEY_DURATION + (callback == CALLBACK_EXIT); key++)
			set(python.blanks[callback], key, api.PyLong_FromLongLong(0));
	}
	return NULL;
}

static void load(const char *path, const struct buffer *source,
		 struct script_definitions *definitions)
{
	_cleanup_object_ PyObject *file = api.PyBytes_FromStringAndSize(path, strlen(path));
	_cleanup_object_ PyObject *text =
		api.PyBytes_FromStringAndSize((const char *)source->items, source->count);
	_cleanup_object_ PyObject *variables = call_loader("load", file, text);
	_cleanup_object_ PyObject *patterns = variables ? call_loader("patterns", variables, NULL) :
							  NULL;

	if (!patterns) {
		take_exception();
		return;
	}
	for (Py_ssize_t i = 0; i < api.PyTuple_Size(patterns); i++)
		array_push(&definitions->patterns,
			   xstrdup(api.PyBytes_AsString(api.PyTuple_GetItem(patterns, i))));
	for (size_t i = 0; i < CALLBACK_COUNT; i++) {
		PyObject *callback = api.PyDict_GetItemString(variables, callback_names[i]);

		definitions->callbacks[i] = callback && api.PyCallable_Check(callback);
		python.callbacks[i] = callback;
		api.Py_IncRef(callback);
	}
}

static PyObject *make_text(const char *text)
{
	return must_have_memory(api.PyUnicode_DecodeUTF8(text, strlen(text), "backslashreplace"));
}

static void begin(const struct script_options *options)
{
	_cleanup_object_ PyObject *context = must_have_memory(api.PyDict_New());
	Py_ssize_t count = 0;

	while (options->commands[count])
		count++;

	PyObject *commands = must_have_memory(api.PyTuple_New(count));

	for (Py_ssize_t i = 0; i < count; i++)
		api.PyTuple_SetItem(
			commands, i,
			must_have_memory(api.PyUnicode_DecodeFSDefault(options->commands[i])));
	set(context, KEY_RECORD, api.PyBool_FromLong(options->recording));
	set(context, KEY_VERSION, make_text(options->version));
	set(context, KEY_CMDS, commands);
	check(api.PyObject_CallFunctionObjArgs(python.callbacks[CALLBACK_BEGIN], context, NULL));
}

static PyObject *make_name(const struct script_context *context)
{
	if (!context->function)
		return make_text(context->name);
	array_extend(&python.names, context->function + 1UL);

	PyObject **name = &python.names.items[context->function];

	*name = *name ?: make_text(context->name);
	api.Py_IncRef(*name);
	return *name;
}

static PyObject *make_value(const struct script_value *value)
{
	switch (value->type) {
	case SCRIPT_SIGNED:
		return api.PyLong_FromLongLong((int64_t)value->integer);
	case SCRIPT_UNSIGNED:
	case SCRIPT_WORD:
		return api.PyLong_FromUnsignedLongLong(value->integer);
	case SCRIPT_REAL:
		return api.PyFloat_FromDouble(value->real);
	default:
		return api.PyUnicode_DecodeUTF8((const char *)value->text.items, value->text.count,
						"backslashreplace");
	}
}

static PyObject *make_arguments(const struct script_context *context)
{
	PyObject *arguments = must_have_memory(api.PyTuple_New(context->value_count));

	for (size_t i = 0; i < context->value_count; i++)
		api.PyTuple_SetItem(arguments, i,
				    must_have_memory(make_value(&context->values[i])));
	return arguments;
}

static void call(enum callback callback, const struct script_context *context)
{
	_cleanup_object_ PyObject *fields =
		must_have_memory(api.PyDict_Copy(python.blanks[callback]));

	set(fields, KEY_TID, api.PyLong_FromLongLong(context->tid));
	set(fields, KEY_DEPTH, api.PyLong_FromUnsignedLongLong(context->depth));
	set(fields, KEY_TIMESTAMP, api.PyLong_FromUnsignedLongLong(context->timestamp));
	set(fields, KEY_ADDRESS, api.PyLong_FromUnsignedLongLong(context->address));
	set(fields, KEY_NAME, make_name(context));
	if (callback == CALLBACK_EXIT)
		set(fields, KEY_DURATION, api.PyLong_FromUnsignedLongLong(context->duration));
	if (context->on_fiber)
		set(fields, KEY_FIBER, api.PyLong_FromUnsignedLongLong(context->fiber));
	if (context->value_count)
		set(fields, callback == CALLBACK_EXIT ? KEY_RETVAL : KEY_ARGS,
		    callback == CALLBACK_ENTRY ? make_arguments(context) :
						 make_value(context->values));
	check(api.PyObject_CallFunctionObjArgs(python.callbacks[callback], fields, NULL));
}

static void end(void)
{
	check(api.PyObject_CallFunctionObjArgs(python.callbacks[CALLBACK_END], NULL));
}

static void flush(void)
{
	check(call_loader("flush", NULL, NULL));
}

// With our references gone, Python frees the script's variables, and so closes its files.
static void finish(void)
{
	if (python.stop->cause <= STOP_EXITED)
		flush();
	for (size_t i = 0; i < CALLBACK_COUNT; i++) {
		api.Py_DecRef(python.callbacks[i]);
		api.Py_DecRef(python.blanks[i]);
	}
	for (size_t i = 0; i < KEY_COUNT; i++)
		api.Py_DecRef(python.keys[i]);
	array_for_each(name, &python.names)
		api.Py_DecRef(*name);
	array_free(&python.names);
	api.Py_DecRef(python.loader);
	if (api.Py_FinalizeEx() < 0 && !python.stop->cause)
		*python.stop = (struct script_stop){ STOP_FAILED, 0,
						     xstrdup("its last output was not written") };
}

const struct interpreter python_interpreter = { ".py", "#", start, load,  begin,
						call,  end, flush, finish };
