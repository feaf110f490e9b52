// Reads a running HotSpot's settings, through the tables that it exports for debuggers. Its command
// line would not do: flags also come from variables and files.
#pragma once

#include "probe/target.h"

// Leaves *value as it is if the flag cannot be read.
void hotspot_read_flag(const struct target *target, const struct target_file *machine,
		       const char *name, bool *value);

// 17 for Java 17, or 0.
unsigned hotspot_release(const struct target *target, const struct target_file *machine);
