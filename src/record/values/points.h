// The points that triggers and -W ask for: their types in the trace, and the variables to watch.
#pragma once

#include "record/values/captures.h"

// For all that the filters ask for by now.
void points_add_types(struct captures *captures);

// For a module that stays loaded.
void points_watch_module(struct captures *captures, uint32_t module);
void points_warn_unwatched(const struct captures *captures);
