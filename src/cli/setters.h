// What the tables of options share: the ways to store a value in the settings.
#pragma once

#include "cli/options.h"

#define SETTER(name)                                                                   \
	struct error *name(struct settings *settings, const struct option_row *option, \
			   const char *value)
#define FIELD(type) (*(type *)((char *)settings + option->offset))
#define AT(field) offsetof(struct settings, field)

SETTER(accept_unused);
SETTER(add_to_list);
SETTER(set_average);
SETTER(set_bound);
SETTER(set_budget);
SETTER(set_capture);
SETTER(set_clock);
SETTER(set_color);
SETTER(set_count); // from 1
SETTER(set_demangle);
SETTER(set_directory);
SETTER(set_duration);
SETTER(set_event);
SETTER(set_flag);
SETTER(set_floor);
SETTER(set_gate);
SETTER(set_help);
SETTER(set_host);
SETTER(set_idle_time);
SETTER(set_interval);
SETTER(set_kernel_buffer);
SETTER(set_least_size);
SETTER(set_longest_string);
SETTER(set_louder);
SETTER(set_match);
SETTER(set_number); // from 0
SETTER(set_own_code);
SETTER(set_own_name);
SETTER(set_patch);
SETTER(set_path);
SETTER(set_period);
SETTER(set_policy);
SETTER(set_port);
SETTER(set_protocol);
SETTER(set_range);
SETTER(set_rule);
SETTER(set_seconds);
SETTER(set_short_help);
SETTER(set_sort_column);
SETTER(set_text);
SETTER(set_threads);
SETTER(set_threshold);
SETTER(set_tids);
SETTER(set_trace);
SETTER(set_trace_limit);
SETTER(set_usage);
SETTER(set_version);
SETTER(set_via);
SETTER(set_when_full);
