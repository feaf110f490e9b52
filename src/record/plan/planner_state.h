// What planner.c, which keeps the plans and gives ids, shares with planner_sites.c, which chooses
// what to hook in a module.
#pragma once

#include "record/plan/injected_sites.h"
#include "record/plan/naming.h"
#include "record/plan/planner.h"
#include "record/plan/providers.h"

struct planned_module {
	char *identity; // of its file
	char *location;
	uint64_t dynamic;
	struct plan plan;
	struct plan_sites sites;
	struct detours moves; // only its places
	struct buffer moved_code;
	struct map functions; // address to id
};

struct planner {
	const struct record_options *options;
	struct trace_writer *writer;
	const struct catalog *catalog;
	struct sieve_rules *rules;
	struct patching *patching;
	struct naming naming;
	struct captures *captures;
	struct providers providers;
	ARRAY(struct planned_module) modules; // by id
	struct map by_identity;
	struct map exporters; // the name of an instrumented function to its module
	// Of the file whose functions are being added, if they are wanted.
	struct source_lines *lines;
};

// The id of the module's function at that address, which is added to the trace if it is new.
uint32_t planner_intern(struct planner *planner, uint32_t module, const struct symbol *symbol,
			enum function_kind kind);
// Gives the site its function's id and action. The id is 0 if its calls are never wanted.
void planner_assign(const struct planner *planner, struct plan_site *site, uint32_t id);

// Fills in the plan, the sites and the moved code of a module that has just been added.
void planner_choose_sites(struct planner *planner, uint32_t id, struct elf_file *file,
			  bool is_program);
