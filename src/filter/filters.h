// Filters and triggers: one parser, for recording and for analysis.
#pragma once

#include "filter/controls.h"
#include "filter/locations.h"
#include "filter/rule.h"

enum { OPTION_SIGNAL = 's' };

// The value of one -F, -N, -C, -H, -T, -L, -Z, -A, -R, -W or --signal.
struct rule_text {
	char option;
	const char *text;
	bool only_captures; // its other actions are left for a view to take
};

struct time_bound {
	bool set;
	bool elapsed; // counts from the trace's first call, not on its clock
	uint64_t time;
};

// As the command line gives them.
struct filter_options {
	ARRAY(struct rule_text) rules;
	enum match_type match;
	enum demangle_style demangle;
	uint32_t depth; // 0 for no limit
	uint32_t least_size; // of a function
	uint64_t threshold;
	struct time_bound start, stop;
	bool start_off;
	bool no_libcall;
	bool may_change; // while a program is recorded
	bool lenient; // a spec that is out of range gets a warning, and no error
};

// "START~STOP", for -r.
struct error *parse_time_range(const char *text, struct filter_options *options);

struct filters {
	struct filter_options options; // its rules are not kept
	ARRAY(struct rule) rules;
	struct locations locations;
	ARRAY(struct size_limit {
		char *module; // a prefix of its file name
		uint64_t least;
	}) size_limits; // beside options.least_size, which is for every module
	uint32_t actions; // every ACTION_* of any rule or signal
	uint32_t captures; // likewise
	// There is a -F FUNC@kernel. It chooses among the kernel's calls alone, so `actions` lacks
	// it.
	bool selects_in_kernel;
	ARRAY(struct signal_trigger) signals;
	bool watches_cpu;
	struct strings watched; // the names of variables
	struct strings passed_over; // what `lenient` has kept from being errors
};

// Call filters_deinit() after an error too.
struct error *filters_init(struct filters *filters, const struct filter_options *options);
void filters_deinit(struct filters *filters);
#define _cleanup_filters_ _cleanup_(filters_deinit)

// Adds the rules of one more option.
struct error *filters_add(struct filters *filters, struct rule_text text);

// Whether some calls may be left out.
bool filters_drop_calls(const struct filters *filters);

static inline uint32_t filters_depth_limit(const struct filters *filters)
{
	return filters->options.depth ?: DEPTH_UNLIMITED;
}

static inline struct scope filters_outermost_scope(const struct filters *filters)
{
	if (filters->actions & ACTION_FILTER)
		return (struct scope){ 0, SCOPE_UNSELECTED };
	return (struct scope){ filters_depth_limit(filters), 0 };
}

// `name` is mangled. Notes which rules have matched.
struct treatment filters_match(struct filters *filters, const char *name, const char *module_path,
			       bool is_library_call);

bool filters_find_too_small(const struct filters *filters, uint32_t size, const char *module_path);

// Appends the values that the rules ask of a function, in order. They borrow the rules' strings.
void filters_list_values(const struct filters *filters, const char *name, const char *module_path,
			 bool is_library_call, struct value_specs *specs);

// Warns of each rule that has matched nothing, with the nearest of these mangled names.
void filters_warn_unmatched(const struct filters *filters, const char *const *names, size_t count);
