// HotSpot. Its strings come with lengths, and its probes fire only if a flag was set at start.
#include "probe/language.h"
#include "probe/languages/hotspot.h"

// The oldest release whose sizes for plain objects were found right. In 17, the interpreter and C1
// pass whatever a register holds.
enum { FIRST_WITH_TRUE_SIZES = 25 };

static const struct usdt_row calls[] = {
	{ "method__entry", ROLE_ENTRY, { 2, 3, 4, 5 } },
	{ "method__return", ROLE_RETURN, { 2, 3, 4, 5 } },
	{},
};

static const struct usdt_row objects[] = {
	{ "object__alloc", ROLE_OBJECT, { 4, 0, 2, 3 } },
	{},
};

static struct error *plan_probes(struct probe_plan *plan, struct target_file *runtime,
				 const struct usdt_row *rows)
{
	if (!file_has_usdt(runtime, "hotspot", rows->name))
		return error_hint(error_new("%s was built without probes", runtime->path),
				  "use a JDK that was configured --enable-dtrace, as Debian's is");
	return plan_add_usdts(plan, runtime, "hotspot", rows);
}

static struct error *plan_calls(struct probe_plan *plan, struct target_file *runtime)
{
	plan->config.pairing = PAIR_NAME;
	return plan_probes(plan, runtime, calls);
}

static struct error *plan_objects(struct probe_plan *plan, struct target_file *runtime)
{
	if (hotspot_release(plan->target, runtime) < FIRST_WITH_TRUE_SIZES) {
		plan->config.sizes_arrays_only = true;
		plan->size_note =
			xstrdup("this JVM gives true sizes only for arrays, so # BYTES is "
				"0 for other objects");
	}
	return plan_probes(plan, runtime, objects);
}

static struct error *check_switch(const struct probe_plan *plan, struct target_file *runtime)
{
	bool objects_wanted = plan->config.mode == MODE_OBJECTS, is_on = plan->target->pid;
	const char *flag = objects_wanted ? "DTraceAllocProbes" : "DTraceMethodProbes";

	hotspot_read_flag(plan->target, runtime, flag, &is_on);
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
