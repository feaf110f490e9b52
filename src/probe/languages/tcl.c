// Tcl, by the functions that run a procedure or else by its probes. The probes know no namespace,
// method or coroutine, and make Tcl turn each argument into text. Procedures have no class.
#include <stdio.h>

#include "probe/language.h"
#include "probe/languages/layouts.h"
#include "symbols/lookup.h"
#include "symbols/transfers.h"

#define ALL_OBJECTS "<ALL>"

// proc__entry fires twice for each call.
static const struct usdt_row calls[] = {
	{ "proc__args", ROLE_ENTRY, { 0, 0, 1 } },
	{ "proc__return", ROLE_RETURN, { 0, 0, 1 } },
	{},
};

static const struct usdt_row objects[] = {
	{ "obj__create", ROLE_LABELLED_OBJECT, {}, ALL_OBJECTS },
	{},
};

// No variable holds the version, but the text of the patch level is there.
static bool has_known_layout(const struct target_file *runtime)
{
	struct bytes data = elf_file_section(runtime->elf, ".rodata").bytes;
	char version[32] = {};
	int length = 1 + sprintf(version + 1, "%u.%u.", tcl_build.major, tcl_build.minor);

	return tcl_build.major && bytes_left(&data) &&
	       memmem(data.at, bytes_left(&data), version, length);
}

static struct error *without_probes(const struct target_file *runtime, struct error *err)
{
	return error_hint(error_wrap(err, "%s has no probes", runtime->path),
			  "%s a Tcl that was configured --enable-dtrace",
			  err->hint_count ? "or use" : "use");
}

static struct error *plan_functions(struct probe_plan *plan, struct target_file *runtime)
{
	struct probe_site call = { { argument_operand(0), argument_operand(1) }, ROLE_TCL_CALL };
	struct probe_site pop = { { argument_operand(0) }, ROLE_TCL_POP };
	struct probe_site on_switch = { { argument_operand(1) }, ROLE_TCL_SWITCH };

	if (!tcl_build.major)
		return error_hint(error_new("callsight was built without Tcl's private headers"),
				  "install tcl-dev, and build callsight again with -Dtcl=enabled");
	if (!has_known_layout(runtime))
		return error_new("it is not Tcl %u.%u, which callsight knows", tcl_build.major,
				 tcl_build.minor);
	if (!elf_file_lookup(runtime->elf, "Tcl_PopCallFrame").address ||
	    !plan_add_function(plan, runtime, "TclNRInterpProcCore", call))
		return error_new("its symbols lack TclNRInterpProcCore or Tcl_PopCallFrame");
	if (plan_pairs_calls(plan))
		plan_add_function(plan, runtime, "Tcl_PopCallFrame", pop);
	// Only a build that is not stripped has this one.
	if (plan->config.is_for_trace)
		plan_add_function(plan, runtime, "TclNRCoroutineActivateCallback", on_switch);
	plan->mechanism = "its interpreter's functions";
	plan->config.pairing = PAIR_TCL;
	plan->config.has_tcl_roles = true;
	plan->config.tcl = tcl_build.layout;
	return NULL;
}

static struct error *plan_calls(struct probe_plan *plan, struct target_file *runtime)
{
	struct error *err = plan_functions(plan, runtime);

	if (!err || !file_has_usdt(runtime, "tcl", calls->name))
		return err ? without_probes(runtime, err) : NULL;
	error_free(err);
	plan->config.pairing = PAIR_NAME_ALONE;
	return plan_add_usdts(plan, runtime, "tcl", calls);
}

// In a threaded Tcl, every new value comes from TclThreadAllocObj(). That is not exported, but it
// is the one function that Tcl_NewObj() calls.
static uint64_t find_allocator(const struct target_file *runtime)
{
	struct symbol function = elf_file_lookup(runtime->elf, "Tcl_NewObj");
	struct transfers transfers = {};

	elf_file_list_transfers(runtime->elf, &function, &transfers);

	uint64_t address = transfers.count == 1 ? transfers.items->target : 0;

	array_free(&transfers);
	return address;
}

static struct error *plan_objects(struct probe_plan *plan, struct target_file *runtime)
{
	plan->size_note = "Tcl's values have no type or size when they are made";
	if (file_has_usdt(runtime, "tcl", objects->name))
		return plan_add_usdts(plan, runtime, "tcl", objects);

	uint64_t allocator = find_allocator(runtime);

	if (!allocator)
		return without_probes(runtime, error_new("it makes its values inline"));
	plan->mechanism = "its interpreter's functions";
	plan_add(plan, runtime, allocator, "TclThreadAllocObj",
		 (struct probe_site){ .role = ROLE_LABELLED_OBJECT,
				      .detail = plan_add_label(plan, ALL_OBJECTS) });
	return NULL;
}

const struct language tcl_language = {
	.name = "tcl",
	.title = "Tcl",
	.libraries = { "libtcl" },
	.marker = "Tcl_CreateInterp",
	.provider = "tcl",
	.plan_calls = plan_calls,
	.plan_objects = plan_objects,
};
