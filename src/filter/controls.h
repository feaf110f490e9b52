// --signal and -W, which name no function.
#pragma once

#include "base/array.h"
#include "filter/blame.h"

struct signal_trigger {
	int number;
	uint32_t action; // one of ACTIONS_SWITCHING
};

// SIGNAL@ACTION
struct error *parse_signal_trigger(const char *text, struct signal_trigger *trigger,
				   struct blame *blame);

// `cpu` or `var:NAME`. *variable borrows the name, or is NULL for the CPU.
struct error *parse_watch_point(const char *text, const char **variable, struct blame *blame);
