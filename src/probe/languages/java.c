// HotSpot. Its strings come with lengths, and its probes fire only if a flag was set at start.
#include "probe/language.h"
#include "probe/languages/hotspot.h"
#include "symbols/lookup.h"
#include "symbols/usdt.h"

// Before this release, the interpreter and the C1 compiler give the probe whatever a register holds
// for a size.
enum { FIRST_WITH_TRUE_SIZES = 21 };

// The JVM moves a live frame when it recompiles the method, but by less than this.
enum { MOVED_FRAME_SLACK = 4096 };

// SharedRuntime::dtrace_object_alloc_base(thread, object, size), which holds the probe there.
#define ALLOCATION_HOOK "_ZN13SharedRuntime24dtrace_object_alloc_baseEP6ThreadP7oopDesci"

static const struct usdt_row calls[] = {
	{ "method__entry", ROLE_ENTRY, { 2, 3, 4, 5 } },
	{ "method__return", ROLE_RETURN, { 2, 3, 4, 5 } },
	{},
};

static const struct usdt_row objects[] = {
	{ "object__alloc", ROLE_OBJECT, { 4, 0, 2, 3 } },
	{},
};

static const struct usdt_row unsized_objects[] = {
	{ "object__alloc", ROLE_OBJECT, { 0, 0, 2, 3 } },
	{},
};

static struct error *plan_probes(struct probe_plan *plan, struct target_file *runtime,
				 const struct usdt_row *rows)
{
	TRY(file_check_usdt(runtime, "hotspot", rows->name,
			    "use a JDK that was configured --enable-dtrace, as Debian's is"));
	return plan_add_usdts(plan, runtime, "hotspot", rows);
}

static struct error *plan_calls(struct probe_plan *plan, struct target_file *runtime)
{
	plan->config.pairing = PAIR_JAVA;
	plan->config.stack_slack = MOVED_FRAME_SLACK;
	plan->unseen_remedy = "an exception left methods that Java's C1 compiler had inlined; "
			      "-XX:-TieredCompilation avoids that";
	TRY(plan_probes(plan, runtime, calls));
	// HotSpot keeps frame pointers, and Java code calls the probed functions directly.
	array_for_each(point, &plan->points)
		point->site.operands[4] = frame_operand();
	return NULL;
}

// Not if a compiler has inlined the function somewhere.
static bool holds_every_probe(const struct target_file *runtime, const struct symbol *function)
{
	struct usdts sites = {};

	usdt_find(runtime->elf, "hotspot", objects->name, &sites);

	bool holds = sites.count;

	array_for_each(site, &sites)
		holds &= site->address - function->address < function->size;
	array_free(&sites);
	return holds;
}

static struct error *plan_objects(struct probe_plan *plan, struct target_file *runtime)
{
	_cleanup_hotspot_ struct hotspot machine = { plan->target, runtime };

	if (hotspot_release(&machine) >= FIRST_WITH_TRUE_SIZES)
		return plan_probes(plan, runtime, objects);

	struct symbol hook = elf_file_lookup(runtime->elf, ALLOCATION_HOOK);

	// The name is still read at the probe. Only by then is its page sure to be in memory.
	if (holds_every_probe(runtime, &hook) && hotspot_read_layout(&machine, &plan->config.java))
		plan_add(plan, runtime, hook.address, "the function around hotspot:object__alloc",
			 (struct probe_site){ { argument_operand(1), int_argument_operand(2) },
					      ROLE_JAVA_SIZE });
	else
		plan->size_note = "this JVM gives wrong sizes at times, so none is summed";
	return plan_probes(plan, runtime, unsized_objects);
}

static struct error *check_switch(const struct probe_plan *plan, struct target_file *runtime)
{
	_cleanup_hotspot_ struct hotspot machine = { plan->target, runtime };
	bool objects_wanted = plan->config.mode == MODE_OBJECTS, is_on = plan->target->pid;
	const char *flag = objects_wanted ? "DTraceAllocProbes" : "DTraceMethodProbes";

	hotspot_read_flag(&machine, flag, &is_on, sizeof(is_on));
	if (is_on)
		return NULL;
	return error_hint(error_new("Java's %s probes are switched off in %s",
				    objects_wanted ? "allocation" : "method", plan->target->name),
			  "start it with -XX:+%s, on its command line or in JAVA_TOOL_OPTIONS",
			  flag);
}

const struct language java_language = {
	.name = "java",
	.title = "Java",
	.libraries = { "libjvm" },
	.marker = "gHotSpotVMStructs",
	.provider = "hotspot",
	.plan_calls = plan_calls,
	.plan_objects = plan_objects,
	.calls_switch = { check_switch },
	.objects_switch = { check_switch },
};
