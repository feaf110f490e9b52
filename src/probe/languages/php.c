// PHP, where it was built with probes.
#include "probe/language.h"

static const struct usdt_row calls[] = {
	{ "function__entry", ROLE_ENTRY, { 4, 0, 1 } },
	{ "function__return", ROLE_RETURN, { 4, 0, 1 } },
	{},
};

static struct error *plan_calls(struct probe_plan *plan, struct target_file *runtime)
{
	TRY(file_check_usdt(runtime, "php", "function__entry",
			    "use a PHP that was configured --enable-dtrace, as Debian's for "
			    "amd64 is, or start it with `callsight record`"));

	// Both probes are in dtrace_execute_ex(), and a fatal error jumps past the second.
	plan->config.pairing = PAIR_STACK_POINTER;
	plan->config.fibers_have_stacks = true;
	plan->config.class_may_be_constant = true;
	if (plan->config.is_for_trace)
		plan_add_function(plan, runtime, "zend_fiber_switch_context",
				  (struct probe_site){ .role = ROLE_SWITCH });
	return plan_add_usdts(plan, runtime, "php", calls);
}

// The environment would not tell, since php-fpm writes its title over it.
static struct error *check_switch(const struct probe_plan *plan, struct target_file *runtime)
{
	bool is_on = plan->target->pid;

	target_read_variable(plan->target, runtime, "zend_dtrace_enabled", &is_on, sizeof(is_on));
	if (is_on)
		return NULL;
	return error_hint(error_new("PHP's probes are switched off in %s", plan->target->name),
			  "start it with USE_ZEND_DTRACE=1 in its environment");
}

const struct language php_language = {
	.name = "php",
	.title = "PHP",
	.libraries = { "libphp", "mod_php" },
	.marker = "zend_execute",
	.provider = "php",
	.plan_calls = plan_calls,
	.calls_switch = { check_switch },
};
