#include "lang/python/builtins.h"

#include <stdio.h>
#include <string.h>

#include "lang/method_cache.h"

enum { NAME_BYTES = 512 };

// The fields of built-in functions, and of method descriptors.
enum { C_DEFINITION = 0, C_SELF = 1, C_MODULE = 2 };
enum { DESCRIPTOR_TYPE = 0, DESCRIPTOR_DEFINITION = 3 };

const struct python_c_function *python_c_function_of(PyObject **callable)
{
	if (python_type_of(*callable) == python.PyMethod_Type)
		*callable = python_field(*callable, FIELD_WRAPPED);

	PyObject *type = python_type_of(*callable);

	if (type == python.PyCFunction_Type || type == python.PyCMethod_Type)
		return python_field(*callable, C_DEFINITION);
	return type == python.PyMethodDescr_Type ? python_field(*callable, DESCRIPTOR_DEFINITION) :
						   NULL;
}

static const PyObject *find_definer(const PyObject *type,
				    const struct python_c_function *definition)
{
	for (; type; type = python_field(type, TYPE_BASE)) {
		const struct python_c_function *each = python_field(type, TYPE_METHODS);

		for (; each && each->name; each++) {
			if (each == definition)
				return type;
		}
	}
	return NULL;
}

// A method bears the name of the type that defines it, and not that of its object.
static void name_owner(PyObject *callable, const struct python_c_function *definition, char *text,
		       size_t size)
{
	const PyObject *type;

	if (python_type_of(callable) == python.PyMethodDescr_Type) {
		type = python_field(callable, DESCRIPTOR_TYPE);
	} else {
		const PyObject *self = python_field(callable, C_SELF);

		if (python_copy_text(python_field(callable, C_MODULE), text, size) || !self)
			return;
		type = find_definer(python_type_of(self), definition);
		if (!type)
			type = python_is_type(self) ? find_definer(self, definition) ?: self :
						      python_type_of(self);
	}
	snprintf(text, size, "%s", python_type_name(type));
}

struct method *python_method_of_c_function(PyObject *callable,
					   const struct python_c_function *definition)
{
	// One definition serves __new__ for all types.
	bool is_shared = definition->name[0] == '_' && strcmp(definition->name, "__new__") == 0 &&
			 python_type_of(callable) == python.PyCFunction_Type;
	struct method_key key = { { (uintptr_t)definition, (uintptr_t)definition->name,
				    is_shared ? (uintptr_t)python_field(callable, C_SELF) :
						(uintptr_t)definition->code } };
	struct method *method = method_cache_find(key);

	if (method)
		return method;

	char owner[NAME_BYTES], name[2 * NAME_BYTES];

	name_owner(callable, definition, owner, sizeof(owner));
	snprintf(name, sizeof(name), "%s%s%s", owner, *owner ? "." : "", definition->name);
	return method_cache_add(key, &(struct method_description){ LANGUAGE_PYTHON, METHOD_LIBRARY,
								   name });
}
