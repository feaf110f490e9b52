// Reads all of a module's code, and finds for each function whether it can be patched and what a
// patch has to mind. The result depends on the file alone, so it can be cached.
#pragma once

#include "symbols/elf_file.h"

enum refusal {
	REFUSAL_NONE,
	REFUSAL_PART,
	REFUSAL_NOT_CALLED,
	REFUSAL_UNDECODABLE,
	REFUSAL_FRAME_REGISTER,
	REFUSAL_FLAGS,
	REFUSAL_DROPS_RETURN,
	REFUSAL_CALLS_ITSELF,
	// The rest are not found by the survey.
	REFUSAL_GENERATED,
	REFUSAL_RELOCATED,
	REFUSAL_LOADER,
	REFUSAL_SPECIAL,
	REFUSAL_PLUMBING,
	REFUSAL_TOO_SHORT,
	REFUSAL_ENTERED,
	REFUSAL_UNMOVABLE,
	REFUSAL_COUNT,
};

// Completes "NAME is not patched: ".
const char *refusal_text(enum refusal refusal);

enum finding_flag {
	FINDING_USES_RETURN = 1 << 0,
	FINDING_PASSES_RETURN = 1 << 1, // by a tail call, to a function that uses it
	FINDING_HAS_SLED = 1 << 2,
	FINDING_NO_UNWIND_INFO = 1 << 3,
};

// No patch covers more of a function. Distances that are larger are given as this.
enum { FURTHEST_PATCH = 128 };

struct finding {
	uint8_t refusal;
	uint8_t flags;
	uint8_t start; // where a patch may begin. The next two count from there
	uint8_t first_entrance; // the first later byte that is reached in a way we cannot change
	uint8_t first_target; // the first byte that a branch of its own leads to
	uint8_t padding; // bytes after its end that never run
};

// One for each of file->functions, which have been read. Free the result.
struct finding *survey_module(const struct elf_file *file);
