// What the build took from the headers of Perl and Tcl. A version is 0 if they were missing.
#pragma once

#include "probe/bpf/shared.h"

struct perl_build {
	unsigned version; // 36 for 5.36
	unsigned interpreter_size; // which differs with threads, and with most other options
	struct perl_layout layout;
};

struct tcl_build {
	unsigned major, minor;
	struct tcl_layout layout;
};

extern const struct perl_build perl_build;
extern const struct tcl_build tcl_build;
