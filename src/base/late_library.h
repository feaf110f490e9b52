// Libraries that are loaded only by the command that needs them, so that the others start sooner
// and run where they are not installed.
//
// A list of functions is a macro that applies its argument to each name:
//
//	#define MATH_FUNCTIONS(X) X(sin) X(cos)
//	static struct { MATH_FUNCTIONS(LATE_POINTER) } math;
//	late_library_bind(library, MATH_FUNCTIONS(LATE_NAME), &math);
#pragma once

#include "base/error.h"

#define LATE_POINTER(name) typeof(&name) name;
#define LATE_NAME(name) #name "\0"

// Its symbols are offered to libraries loaded later, as an interpreter's modules need.
struct error *late_library_open(const char *file, void **ret);

// Fills in a struct of pointers, one for each of the names.
struct error *late_library_bind(void *library, const char *names, void *pointers);
