#include "lang/python/names.h"

#include <stdio.h>
#include <string.h>

#include "lang/own_code.h"
#include "lang/parameters.h"
#include "lang/python/calls.h"

enum { NAME_BYTES = 512, PATH_BYTES = 1024 };
enum { CO_OPTIMIZED = 1, CO_VARARGS = 4, CO_VARKEYWORDS = 8 };
enum { DEEPEST_CLASS = 3 };

// The functions that a property wraps, from FIELD_WRAPPED on.
enum { PROPERTY_FUNCTIONS = 3 };

static size_t count_parameters(PyObject *code)
{
	long flags = python_number_attribute(code, "co_flags");
	size_t count = python_number_attribute(code, "co_argcount") +
		       python_number_attribute(code, "co_kwonlyargcount") + !!(flags & CO_VARARGS) +
		       !!(flags & CO_VARKEYWORDS);

	return count < MOST_PARAMETERS ? count : MOST_PARAMETERS;
}

static void list_parameters(PyObject *code, struct parameters *parameters)
{
	PyObject *names = python_attribute(code, "co_varnames");
	size_t count = names ? count_parameters(code) : 0;

	for (size_t i = 0; i < count; i++) {
		char name[LONGEST_PARAMETER + 1];

		python_copy_text(python.PyTuple_GetItem(names, (ssize_t)i), name, sizeof(name));
		parameters_add(parameters, name);
	}
	python.Py_DecRef(names);
}

static bool is_function_of(const PyObject *object, const PyObject *code)
{
	return object && python_type_of(object) == python.PyFunction_Type &&
	       python.PyFunction_GetCode((PyObject *)object) == code;
}

// Looks in a module's namespace, and in those of its classes.
static PyObject *find_function(PyObject *namespace, PyObject *code, int depth)
{
	PyObject *value, *found = NULL;

	for (ssize_t at = 0;
	     !found && namespace && python.PyDict_Next(namespace, &at, NULL, &value);) {
		PyObject *type = python_type_of(value);
		int wrapped = type == python.PyProperty_Type ?
				      PROPERTY_FUNCTIONS :
				      type == python.PyStaticMethod_Type ||
					      type == python.PyClassMethod_Type;

		if (is_function_of(value, code))
			return value;
		for (int i = 0; i < wrapped; i++) {
			if (is_function_of(python_field(value, FIELD_WRAPPED + i), code))
				return python_field(value, FIELD_WRAPPED + i);
		}
		if (depth < DEEPEST_CLASS && python_is_type(value))
			found = find_function(python_field(value, TYPE_DICT), code, depth + 1);
	}
	return found;
}

static bool is_module_level(const char *name)
{
	const char *last = strrchr(name, '.');

	return strcmp(last ? last + 1 : name, "<module>") == 0;
}

// Before 3.11 only a function knows its qualified name, and a frame does not know its function.
// So running code leaves word in the code that it defines, and what ran before us is searched.
static void qualify(PyObject *code, uintptr_t definer, PyObject *globals, const char *module,
		    char *name, size_t size)
{
	const struct method *outer = (const void *)(definer & ~(uintptr_t)DEFINED_IN_FUNCTION);
	const char *outer_name = outer ? method_description(outer)->name : NULL;
	char own[NAME_BYTES];

	python_copy_attribute(code, python.minor >= 11 ? "co_qualname" : "co_name", own,
			      sizeof(own));
	if (outer_name && !is_module_level(outer_name)) {
		snprintf(name, size, "%s.%s%s", outer_name,
			 (definer & DEFINED_IN_FUNCTION) == DEFINED_IN_FUNCTION ? "<locals>." : "",
			 own);
		return;
	}

	PyObject *function =
		python.minor < 11 && !outer && *own != '<' ? find_function(globals, code, 0) : NULL;

	if (function)
		python_copy_attribute(function, "__qualname__", own, sizeof(own));
	if (strcmp(module, "__main__") == 0 && !is_module_level(own))
		module = "";
	snprintf(name, size, "%s%s%s", module, *module ? "." : "", own);
}

static void leave_word_in_inner_code(PyObject *code, struct method *method)
{
	PyObject *constants = python_attribute(code, "co_consts");
	const char *name = method_description(method)->name, *last = strrchr(name, '.');
	bool is_comprehension = last && last[1] == '<' && strcmp(last, ".<lambda>") != 0;
	bool is_function = (python_number_attribute(code, "co_flags") & CO_OPTIMIZED) &&
			   !is_comprehension;
	uintptr_t word = (uintptr_t)method | (is_function ? DEFINED_IN_FUNCTION : DEFINED_IN_BODY);

	for (ssize_t i = 0; constants && i < python.PyTuple_Size(constants); i++) {
		PyObject *inner = python.PyTuple_GetItem(constants, i);
		void *known = NULL;

		if (python_type_of(inner) == python.PyCode_Type &&
		    python.get_extra(inner, python.extra, &known) == 0 && !known &&
		    python.set_extra(inner, python.extra, (void *)word) < 0)
			python.PyErr_Clear();
	}
	python.Py_DecRef(constants);
}

static bool copy_global(PyObject *globals, const char *name, char *text, size_t size)
{
	return python_copy_text(globals ? python.PyDict_GetItemString(globals, name) : NULL, text,
				size);
}

// Frozen and generated code has no file of its own, but its module may.
static enum method_role role_of(const char *module, const char *file, PyObject *globals)
{
	char path[PATH_BYTES];

	if (strcmp(module, "__main__") == 0)
		return METHOD_OWN;
	if (*file != '<')
		return own_code_role(file);
	return copy_global(globals, "__file__", path, sizeof(path)) ? own_code_role(path) :
								      METHOD_LIBRARY;
}

struct method *python_name_code(PyObject *code)
{
	PyObject *globals = python.PyEval_GetGlobals();
	char module[NAME_BYTES], name[3 * NAME_BYTES], file[PATH_BYTES];
	struct parameters parameters = {};
	bool has_values = methods_settings()->has_values;
	void *known = NULL;

	python.get_extra(code, python.extra, &known);
	copy_global(globals, "__name__", module, sizeof(module));
	// multiprocessing runs the main script again, under this name.
	if (strcmp(module, "__mp_main__") == 0)
		snprintf(module, sizeof(module), "__main__");
	if (strcmp(module, "greenlet") == 0)
		python_expect_greenlets();
	python_copy_attribute(code, "co_filename", file, sizeof(file));
	if (known && !((uintptr_t)known & DEFINED_IN_BODY))
		snprintf(name, sizeof(name), "%s", method_description(known)->name);
	else
		qualify(code, (uintptr_t)known, globals, module, name, sizeof(name));
	if (has_values)
		list_parameters(code, &parameters);

	struct method *method = method_intern(
		&(struct method_description){ LANGUAGE_PYTHON, role_of(module, file, globals), name,
					      file, python_number_attribute(code, "co_firstlineno"),
					      has_values ? parameters.text : NULL });

	if (method_stands_in(method))
		return method;
	if (python.set_extra(code, python.extra, method) < 0)
		python.PyErr_Clear();
	if (python.minor < 11)
		leave_word_in_inner_code(code, method);
	return method;
}
