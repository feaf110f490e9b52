// A frame's f_locals would be simpler, but before 3.13 that is a copy which the frame then keeps,
// and with it objects that the program has let go of.
#include "lang/python/values.h"

#include "lang/simple_values.h"

// In 3.11, from a frame object to its data, and the first variable there.
enum { FRAME_DATA = 1, DATA_VARIABLES = 9, CELL_CONTENTS = 0 };

static struct simple_value read_string(struct python_values *values, PyObject *string)
{
	PyObject *start =
		python.PyUnicode_Substring(string, 0, methods_settings()->longest_string + 1);
	PyObject *bytes =
		start ? python.PyUnicode_AsEncodedString(start, "utf-8", "backslashreplace") : NULL;

	python.Py_DecRef(start);
	if (!bytes) {
		python.PyErr_Clear();
		return simple_type("str");
	}
	values->held[values->held_count++] = bytes;
	return simple_string(python.PyBytes_AsString(bytes), python.PyBytes_Size(bytes));
}

static struct simple_value read_value(struct python_values *values, PyObject *object)
{
	if (!object)
		return (struct simple_value){};
	if (object == python._Py_NoneStruct)
		return simple_word("None");
	if (object == python._Py_TrueStruct || object == python._Py_FalseStruct)
		return simple_word(object == python._Py_TrueStruct ? "True" : "False");

	PyObject *type = python_type_of(object);
	int overflow = 0;

	if (type == python.PyUnicode_Type)
		return read_string(values, object);
	if (type == python.PyFloat_Type)
		return simple_float(python.PyFloat_AsDouble(object));
	if (type == python.PyLong_Type) {
		int64_t number = python.PyLong_AsLongLongAndOverflow(object, &overflow);

		if (!overflow)
			return simple_integer(number);
	}
	return simple_type(python_type_name(type));
}

// Its index among the variables that inner functions share, or -1. Names are interned.
static ssize_t find_cell(PyObject *code, const PyObject *name)
{
	PyObject *cells = python_attribute(code, "co_cellvars");
	ssize_t index = cells ? python.PyTuple_Size(cells) - 1 : -1;

	while (index >= 0 && python.PyTuple_GetItem(cells, index) != name)
		index--;
	python.Py_DecRef(cells);
	return index;
}

// The frame keeps the object alive.
static PyObject *find_variable(PyObject *code, PyObject *frame, PyObject *name, ssize_t index)
{
	if (python.minor >= 12) {
		PyObject *value = python.PyFrame_GetVar(frame, name);

		if (!value)
			python.PyErr_Clear();
		python.Py_DecRef(value);
		return value;
	}

	// Before 3.11, they start at the last word of the frame's fixed part, and cells come last.
	size_t fixed = (size_t)python_field(python_type_of(frame), TYPE_BASIC_SIZE);
	PyObject **variables =
		python.minor == 11 ? (PyObject **)python_field(frame, FRAME_DATA) + DATA_VARIABLES :
				     (PyObject **)((char *)frame + fixed) - 1;
	PyObject *value = variables[index];
	ssize_t cell =
		!value || python_type_of(value) == python.PyCell_Type ? find_cell(code, name) : -1;

	if (cell >= 0 && python.minor < 11)
		value = variables[python_number_attribute(code, "co_nlocals") + cell];
	return cell >= 0 && value ? python_field(value, CELL_CONTENTS) : value;
}

void python_read_arguments(struct python_values *values, PyObject *code, PyObject *frame,
			   uint32_t wanted)
{
	PyObject *names = wanted ? python_attribute(code, "co_varnames") : NULL;

	values->held_count = 0;
	frame = frame || !wanted ? frame : python.PyEval_GetFrame();
	for (; wanted; wanted &= wanted - 1) {
		int index = __builtin_ctz(wanted);
		bool exists = names && frame && index < python.PyTuple_Size(names);

		values->values[index] = read_value(
			values, exists ?
					find_variable(code, frame,
						      python.PyTuple_GetItem(names, index), index) :
					NULL);
	}
	python.Py_DecRef(names);
}

void python_read_result(struct python_values *values, PyObject *result)
{
	values->held_count = 0;
	values->values[0] = read_value(values, result);
}

void python_values_release(struct python_values *values)
{
	while (values->held_count)
		python.Py_DecRef(values->held[--values->held_count]);
}
