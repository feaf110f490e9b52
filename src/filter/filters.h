// Filters and triggers: one parser, for recording and for analysis.
#pragma once

#include "abi/scope.h"
#include "base/array.h"
#include "filter/pattern.h"

enum color {
	COLOR_NONE,
	COLOR_RED,
	COLOR_GREEN,
	COLOR_BLUE,
	COLOR_YELLOW,
	COLOR_MAGENTA,
	COLOR_CYAN,
	COLOR_BOLD,
	COLOR_GRAY,
};

// All that the rules say about one function.
struct treatment {
	struct action action;
	enum color color;
	uint64_t threshold; // with ACTION_TIME
};

// The value of one -F, -N, -C, -H or -T.
struct rule_text {
	char option;
	const char *text;
};

struct time_bound {
	bool set;
	bool elapsed; // counts from the trace's first event, not on its clock
	uint64_t time;
};

// As the command line gives them.
struct filter_options {
	ARRAY(struct rule_text) rules;
	enum match_type match;
	enum demangle_style demangle;
	uint32_t depth; // 0 for no limit
	uint64_t threshold;
	struct time_bound start, stop;
	bool start_off;
	bool no_libcall;
};

// "START~STOP", for -r.
struct error *parse_time_range(const char *text, struct filter_options *options);

struct rule {
	char option;
	struct pattern pattern;
	char *module; // a prefix of its file name, "plt" for library calls, or NULL
	struct treatment treatment;
	bool matched;
	bool name_matched; // if only in another module
};

struct filters {
	struct filter_options options; // its rules are not kept
	ARRAY(struct rule) rules;
	uint32_t actions; // every ACTION_* of any rule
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

// Warns of each rule that has matched nothing, with the nearest of these mangled names.
void filters_warn_unmatched(const struct filters *filters, const char *const *names, size_t count);
