// Reads a running HotSpot's settings, through the tables that it exports for debuggers. Its command
// line would not do: flags also come from variables and files.
#pragma once

#include "probe/bpf/shared.h"
#include "probe/target.h"

// Leaves *value as it is if the flag cannot be read.
void hotspot_read_flag(const struct target *target, const struct target_file *machine,
		       const char *name, void *value, size_t size);

// Where its objects and classes keep what gives their sizes. False if that is not known.
bool hotspot_read_layout(const struct target *target, const struct target_file *machine,
			 struct java_layout *layout);

// 17 for Java 17, or 0.
unsigned hotspot_release(const struct target *target, const struct target_file *machine);
