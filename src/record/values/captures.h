// Decides what is recorded with each function's calls besides their times, and tells the runtimes
// through the pool's cookbook.
#pragma once

#include "abi/capture.h"
#include "abi/plan.h"
#include "analysis/sieve.h"
#include "record/record.h"
#include "record/values/callsites.h"
#include "record/values/method_values.h"

struct function_captures {
	struct plain_extraction plain_entry, plain_exit;
	struct extraction entry, exit;
	struct condition condition;
	bool is_method; // then `entry` and `exit` have only its readings
	struct method_extraction method_entry, method_exit;
};

struct captures {
	bool is_active; // if not, nothing is ever captured
	bool records_known; // -a
	bool is_classic;
	struct extraction_options options;
	struct sieve_rules *rules;
	struct cookbook *cookbook;
	uint32_t fetches_used; // in the cookbook
	ARRAY(struct function_captures *) functions; // by id; NULL for most
	struct pointers pointers;
	struct callsites callsites;
	struct method_types method_types;
	ARRAY(uint32_t) object_types; // of the points that note allocations, by RAW_ALLOCATION's id

	// The types of points.
	uint32_t reading_types[READING_KINDS], difference_types[READING_KINDS];
	uint32_t callsite_type;
	uint32_t watch_types[WATCH_CPU + 1];
	uint32_t failed_readings; // a bit for each kind that has been warned of
	size_t troubles; // with specs
	size_t paired, left_out; // functions that cannot have the values asked of them
};

// Adds -A, -R, -W and --signal to the filters, and checks them.
struct error *captures_add_rules(struct filters *filters, const struct value_options *options);
bool captures_are_needed(const struct filters *filters, const struct value_options *options);

void captures_init(struct captures *captures, const struct value_options *options,
		   struct trace_writer *writer, struct sieve_rules *rules,
		   struct cookbook *cookbook);
void captures_deinit(struct captures *captures);

// For each module, once.
void captures_add_module(struct captures *captures, uint32_t module, struct elf_file *file);
void captures_add_mapping(struct captures *captures, uint32_t image, uint32_t module, uint64_t bias,
			  bool is_permanent);
// Plans for the functions that the catalog has gained. They are all of `file`, which may be NULL,
// and which has these sites.
void captures_add_functions(struct captures *captures, struct elf_file *file,
			    const struct plan_site *sites, size_t site_count);

// For the method that the catalog has just gained. Gives the values that its hook is to send.
uint32_t captures_add_method(struct captures *captures, const char *parameters);
// Gives the id by which runtimes name a type of allocated objects, or 0 if there are too many.
uint32_t captures_add_object_type(struct captures *captures, const char *name);

// For the agent: plans anew for these functions, which are all of `file`.
void captures_replace(struct captures *captures, struct elf_file *file,
		      const struct plan_site *sites, size_t site_count, const uint32_t *functions,
		      size_t count);

// At the end: warns of what was asked for and never found.
void captures_warn_unmet(const struct captures *captures);
