// What is special about some library functions.
#pragma once

#include "abi/plan.h"

struct libcall {
	enum quirk quirk;
	bool untraced; // part of the tracing or exception machinery, which uftrace hides too
};

struct libcall libcall_describe(const char *name);
