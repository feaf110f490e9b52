// CPython, from 3.9 on, with none of its headers: one build serves every version.
#pragma once

#include <sys/types.h>

#include "lang/hooks.h"

typedef struct python_object PyObject;

// PyMethodDef.
struct python_c_function {
	const char *name;
	void *code;
	int flags;
	const char *doc;
};

typedef int python_profiler(PyObject *unused, PyObject *frame, int what, PyObject *argument);

// Each row: the result, the name, the parameters, and if need be the names to look for.
#define PYTHON_FUNCTIONS(F, ANY_OF)                                                            \
	F(int, Py_IsInitialized, (void))                                                       \
	F(void, Py_DecRef, (PyObject *))                                                       \
	F(void, Py_IncRef, (PyObject *))                                                       \
	F(int, Py_AddPendingCall, (int (*)(void *), void *))                                   \
	F(char *, PyBytes_AsString, (PyObject *))                                              \
	F(ssize_t, PyBytes_Size, (PyObject *))                                                 \
	F(void *, PyCapsule_GetPointer, (PyObject *, const char *))                            \
	F(PyObject *, PyCFunction_NewEx, (struct python_c_function *, PyObject *, PyObject *)) \
	F(PyObject *, PyDict_GetItemString, (PyObject *, const char *))                        \
	F(int, PyDict_Next, (PyObject *, ssize_t *, PyObject **, PyObject **))                 \
	F(void, PyErr_Clear, (void))                                                           \
	F(PyObject *, PyEval_GetFrame, (void))                                                 \
	F(PyObject *, PyEval_GetGlobals, (void))                                               \
	F(void, PyEval_SetProfile, (python_profiler *, PyObject *))                            \
	F(double, PyFloat_AsDouble, (PyObject *))                                              \
	F(PyObject *, PyFrame_GetCode, (PyObject *))                                           \
	F(PyObject *, PyFunction_GetCode, (PyObject *))                                        \
	F(int, PyGILState_Ensure, (void))                                                      \
	F(void *, PyGILState_GetThisThreadState, (void))                                       \
	F(void, PyGILState_Release, (int))                                                     \
	F(void *, PyInterpreterState_Get, (void))                                              \
	F(void *, PyInterpreterState_Main, (void))                                             \
	F(void *, PyInterpreterState_ThreadHead, (void *))                                     \
	F(long long, PyLong_AsLongLongAndOverflow, (PyObject *, int *))                        \
	F(PyObject *, PyModule_GetDict, (PyObject *))                                          \
	F(PyObject *, PyObject_CallMethod, (PyObject *, const char *, const char *, ...))      \
	F(PyObject *, PyObject_GetAttrString, (PyObject *, const char *))                      \
	F(int, PySys_AddAuditHook, (int (*)(const char *, PyObject *, void *), void *))        \
	F(PyObject *, PyList_GetItem, (PyObject *, ssize_t))                                   \
	F(PyObject *, PySys_GetObject, (const char *))                                         \
	F(void *, PyThreadState_Get, (void))                                                   \
	F(void *, PyThreadState_Next, (void *))                                                \
	F(PyObject *, PyTuple_GetItem, (PyObject *, ssize_t))                                  \
	F(ssize_t, PyTuple_Size, (PyObject *))                                                 \
	F(PyObject *, PyUnicode_AsEncodedString, (PyObject *, const char *, const char *))     \
	F(PyObject *, PyUnicode_Substring, (PyObject *, ssize_t, ssize_t))                     \
	ANY_OF(PyObject *, PyFrame_GetVar, (PyObject *, PyObject *), "?PyFrame_GetVar")        \
	ANY_OF(ssize_t, request_extra, (void (*)(void *)),                                     \
	       "PyUnstable_Eval_RequestCodeExtraIndex _PyEval_RequestCodeExtraIndex")          \
	ANY_OF(int, get_extra, (PyObject *, ssize_t, void **),                                 \
	       "PyUnstable_Code_GetExtra _PyCode_GetExtra")                                    \
	ANY_OF(int, set_extra, (PyObject *, ssize_t, void *),                                  \
	       "PyUnstable_Code_SetExtra _PyCode_SetExtra")

// clang-format off
#define PYTHON_OBJECTS(O) \
	O(_Py_NoneStruct) O(_Py_TrueStruct) O(_Py_FalseStruct) O(PyCell_Type) O(PyCFunction_Type) \
	O(PyClassMethod_Type) O(PyCMethod_Type) O(PyCode_Type) O(PyDict_Type) O(PyFloat_Type) \
	O(PyFunction_Type) O(PyLong_Type) O(PyMethod_Type) O(PyMethodDescr_Type) O(PyModule_Type) \
	O(PyProperty_Type) O(PyStaticMethod_Type) O(PyType_Type) O(PyUnicode_Type)
// clang-format on

struct python {
	char version[16];
	unsigned minor;
	size_t header_words; // of an object, which end with its type. Free-threaded builds have more
	ssize_t extra; // our slot in each code object

// NOLINTBEGIN(bugprone-macro-parentheses)
#define AS_POINTER(result, name, parameters, ...) result(*name) parameters;
#define AS_OBJECT(name) PyObject *name;
	// NOLINTEND(bugprone-macro-parentheses)
	PYTHON_FUNCTIONS(AS_POINTER, AS_POINTER)
	PYTHON_OBJECTS(AS_OBJECT)
#undef AS_POINTER
#undef AS_OBJECT
};

HOOK_EXTERN struct python python;

// False if there is no Python, or after refusing it. It need not be initialised.
bool python_find(void);

// The word at `index` behind an object's header.
static inline void *python_field(const void *object, ssize_t index)
{
	return ((void *const *)object)[(ssize_t)python.header_words + index];
}

static inline PyObject *python_type_of(const PyObject *object)
{
	return python_field(object, -1);
}

// The fields of a type, which have kept their places since Python 3.0.
enum { TYPE_NAME = 1, TYPE_BASIC_SIZE = 2, TYPE_FLAGS = 19, TYPE_METHODS = 27, TYPE_BASE = 30 };
enum { TYPE_DICT = 31 };
// The function in a bound, static or class method.
enum { FIELD_WRAPPED = 0 };

static inline bool python_is_type(const PyObject *object)
{
	return (uintptr_t)python_field(python_type_of(object), TYPE_FLAGS) >> 31 & 1;
}

// Without its module.
const char *python_type_name(const PyObject *type);

// None of these runs the user's code, or leaves an exception set. Objects may be NULL.
// The text is empty, and the result false, for anything but a str.
bool python_copy_text(PyObject *string, char *text, size_t size);
// Only for objects of the interpreter's own types. Gives a new reference, or NULL.
PyObject *python_attribute(PyObject *object, const char *name);
bool python_copy_attribute(PyObject *object, const char *name, char *text, size_t size);
long python_number_attribute(PyObject *object, const char *name);
// The namespace of a module that has been imported, or NULL.
PyObject *python_imported(const char *name);
