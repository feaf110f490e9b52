// The rules of -P and -U, and what the modules seen so far demand of every patch.
#pragma once

#include "abi/plan.h"
#include "record/record.h"

struct patch_rule {
	char option;
	struct pattern pattern;
	bool matches_all;
	char *module; // a prefix of its file name, or NULL
	bool found_module, matched;
	char *near; // names that it may have meant
};

struct patching {
	ARRAY(struct patch_rule) rules;
	enum demangle_style demangle;
	bool patches; // there is a -P
	unsigned host_needs; // of any module so far
	bool interpreted; // the program is an interpreter, which its own hook traces
	char *interpreter; // its file, once it runs
};

// Call patching_deinit() after an error too.
struct error *patching_init(struct patching *patching, const struct record_options *options);
void patching_deinit(struct patching *patching);
void patching_warn_unmatched(const struct patching *patching);

// Once the modules that start together are known: gives a site the quirk that their runtimes need.
void patching_adapt(const struct patching *patching, struct plan_site *site);
