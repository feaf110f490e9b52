// Reads a running HotSpot's settings, through the tables that it exports for debuggers. Its command
// line would not do: flags also come from variables and files.
#pragma once

#include "base/map.h"
#include "probe/bpf/shared.h"
#include "probe/target.h"

// The tables have thousands of entries, so each page of the process is read once, and kept.
struct hotspot {
	const struct target *target;
	const struct target_file *file; // libjvm
	struct map pages; // starts empty
};

void hotspot_deinit(struct hotspot *machine);
#define _cleanup_hotspot_ _cleanup_(hotspot_deinit)

// Leaves *value as it is if the flag cannot be read.
void hotspot_read_flag(struct hotspot *machine, const char *name, void *value, size_t size);

// Where its objects and classes keep what gives their sizes. False if that is not known.
bool hotspot_read_layout(struct hotspot *machine, struct java_layout *layout);

// 17 for Java 17, or 0.
unsigned hotspot_release(struct hotspot *machine);
