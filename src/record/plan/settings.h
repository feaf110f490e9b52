// The part of the plan that holds for every module, and that a runtime finds in the pool.
#pragma once

#include "abi/pool.h"
#include "record/program.h"
#include "record/timeline.h"

// Fails only for a wrong option.
struct error *plan_settings(struct pool_settings *settings, const struct record_options *options,
			    const struct filters *filters, const struct program *program,
			    const struct timeline *timeline);
