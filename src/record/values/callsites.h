// The `callsite` action: says in words where a return address is. That is done while recording, so
// the trace needs no file of the program.
#pragma once

#include "base/map.h"
#include "record/values/pointers.h"
#include "trace/catalog.h"

// Zero it, and set the first three fields.
struct callsites {
	const struct catalog *catalog;
	struct pointers *pointers;
	bool names_return; // give the line that a call returns to, as uftrace does, and not its own
	ARRAY(struct callsite_module) modules; // by id
	struct strings texts;
};

void callsites_deinit(struct callsites *callsites);

// "DIRECTORY/./FILE:LINE" or "FILE:LINE"; failing that "caller+0x1b"; failing that "".
const char *callsites_describe(struct callsites *callsites, uint32_t image,
			       uint64_t return_address);
