// All that a process has mapped, in address order.
#pragma once

#include <sys/types.h>

#include "base/bytes.h"

struct mapping {
	uint64_t start, end;
	uint64_t offset, inode; // of its file
	bool is_code;
	const char *path; // or ""
};

struct mappings {
	ARRAY_FIELDS(struct mapping);
	struct buffer text;
};

// False, with none and with errno set, if they cannot be read.
bool mappings_read(struct mappings *mappings, pid_t pid);
void mappings_deinit(struct mappings *mappings);
#define _cleanup_mappings_ _cleanup_(mappings_deinit)

// NULL if nothing is mapped there.
const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address);
