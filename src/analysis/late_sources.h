#pragma once

#include "trace/catalog.h"

// For a trace that was recorded without source lines: reads them from the modules' files, if those
// are still there and of the same build.
void find_late_sources(struct catalog *catalog);
