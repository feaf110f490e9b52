// Decides what the runtime hooks in each module, and gives functions their ids.
// A file is read once, however many processes load it.
#pragma once

#include "abi/pool.h"
#include "analysis/outside_symbols.h"
#include "analysis/sieve.h"
#include "record/plan/patching.h"
#include "record/values/captures.h"
#include "trace/writer.h"

struct planner;

struct planner *planner_create(const struct record_options *options, struct trace_writer *writer,
			       struct sieve_rules *rules, struct patching *patching,
			       struct outside_symbols *outside, struct captures *captures);
void planner_free(struct planner *planner);

// Whether the runtime may leave calls out, or the recorder must see them all.
bool planner_filters_early(const struct filters *filters);

// After the filters have changed.
void planner_match_again(struct planner *planner);
// Valid until the next module is added.
const struct plan_site *planner_sites(const struct planner *planner, uint32_t module,
				      size_t *count);

// Reads the file at `location`, whose name in the trace is `path`. *module is 0 if the file is
// not the one loaded, whose dynamic section is at `dynamic`.
struct error *planner_add_module(struct planner *planner, const char *location, const char *path,
				 bool is_program, uint64_t dynamic, uint32_t *module);

// Fills in the mailbox's plan, and its sites from index `first` on. An unknown module has none.
void planner_plan(struct planner *planner, uint32_t module, uint32_t image, uint32_t first,
		  struct mailbox *mailbox);

// Fills in the mailbox's bytes with the module's moved code, from `offset` on.
void planner_give_moved_code(const struct planner *planner, uint32_t module, uint32_t offset,
			     struct mailbox *mailbox);

// 1 plus the offset in its moved code at which a thread that stands at `address` goes on; or 0.
uint32_t planner_moved_place(const struct planner *planner, uint32_t module, uint64_t address);

// For a hook that no plan covered. With an unknown module, the address is absolute.
struct plan_site planner_identify(struct planner *planner, uint32_t module, uint64_t address);

// Gives all of its plan but the values.
struct method_plan planner_add_method(struct planner *planner, const struct function *method);
