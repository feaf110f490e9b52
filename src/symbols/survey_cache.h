// Surveys of large modules are kept by build id, in callsight/ under the user's cache directory.
// A file there counts only if it is whole, the user's own, and made by this build of callsight from
// the same code and symbols. Anything else is surveyed again.
#pragma once

#include "symbols/survey.h"

// As survey_module().
struct finding *survey_cached(const struct elf_file *file);
