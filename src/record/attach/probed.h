// Records a process that is already running, through BPF probes.
#pragma once

#include "record/record.h"

struct error *record_through_probes(const struct record_options *options,
				    struct record_result *result);
