// What the commands that record share.
#pragma once

#include "cli/settings.h"

// Runs the operands, or attaches, and records with those filters. With no `directory`, only the
// observer of settings->record sees the events. *status is what the command should end with.
struct error *record_operands(struct settings *settings, const char *directory,
			      const struct filter_options *filters, int *status);

// What `record` and `live` do in place of recording, for -p and for --list-event.
struct error *send_to_agent(const struct settings *settings);
struct error *list_events(const struct settings *settings);
