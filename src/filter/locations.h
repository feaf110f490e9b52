// -L: choosing functions by the file that they are written in.
#pragma once

#include "base/array.h"
#include "filter/pattern.h"

struct location {
	struct pattern pattern;
	char *module; // a prefix of its file name, or NULL
	bool hides;
	bool matched;
};

struct locations {
	ARRAY_FIELDS(struct location);
	bool selects; // some do not hide, so a function has to match one of those
	bool saw_source;
};

// LOCATION[@hide,MODULE]
struct error *locations_add(struct locations *locations, const char *text, enum match_type match);
void locations_deinit(struct locations *locations);

// `path` is NULL for a function whose source is not known. `base` bytes of it are the directory
// that it was compiled in.
bool locations_hide(struct locations *locations, const char *path, size_t base,
		    const char *module_path);

void locations_warn_unmatched(const struct locations *locations);
