// The events that -E names.
#pragma once

#include "filter/pattern.h"
#include "record/kernel/options.h"

// PROVIDER:NAME[@kernel]
struct event_rule {
	char *text;
	struct pattern provider, name; // with no text for any
	bool is_kernels; // a tracepoint; otherwise an SDT probe, or one of "linux"
	bool matched;
};

struct event_rules {
	ARRAY_FIELDS(struct event_rule);
};

// Call event_rules_deinit() after an error too.
struct error *event_rules_init(struct event_rules *rules, const struct kernel_options *options,
			       enum match_type match);
void event_rules_deinit(struct event_rules *rules);

// `event` is PROVIDER:NAME. Notes which rules have matched.
bool event_rules_match(struct event_rules *rules, const char *event, bool is_kernels);

// The events of "linux" that are to be recorded: a bit for each enum kernel_record_kind.
uint32_t event_rules_choose_scheduler(struct event_rules *rules,
				      const struct kernel_options *options, bool *is_named);

// After that: whether any rule may be meant for an SDT probe.
bool event_rules_want_probes(const struct event_rules *rules);

// So that none of that kind is said to match nothing, after a warning that says more.
void event_rules_give_up(struct event_rules *rules, bool of_kernel);
void event_rules_warn_unmatched(const struct event_rules *rules);
