// Perl, by its probes or else by the functions that run its operations. A sub's class is its file.
#include "base/text.h"
#include "probe/language.h"
#include "probe/languages/layouts.h"
#include "symbols/lookup.h"
#include "symbols/transfers.h"

static const struct usdt_row calls[] = {
	{ "sub__entry", ROLE_ENTRY, { 2, 0, 1 } },
	{ "sub__return", ROLE_RETURN, { 2, 0, 1 } },
	{},
};

// The start of `function`, or with a `callee` its calls of that one. ROLE_PERL_FOUND wants the
// result, and so comes just after the call. Starts and calls are cheap to probe, since the kernel
// can emulate them.
static const struct perl_point {
	const char *function, *callee;
	enum role role;
	uint32_t detail;
} points[] = {
	{ "Perl_pp_entersub", NULL, ROLE_PERL_CALL },
	{ "Perl_pp_entersub", "Perl_get_cvn_flags", ROLE_PERL_FOUND },
	{ "Perl_pp_entersub", "Perl_amagic_deref_call", ROLE_PERL_FOUND },
	{ "Perl_pp_entersub", "Perl_gv_autoload_pvn", ROLE_PERL_FOUND },
	{ "Perl_pp_goto", NULL, ROLE_PERL_GOTO },
	{ "Perl_pp_goto", "Perl_gv_autoload_pvn", ROLE_PERL_FOUND, PERL_FOUND_FOR_GOTO },
	{ "Perl_pp_leavesub", NULL, ROLE_PERL_RETURN },
	{ "Perl_pp_leavesublv", NULL, ROLE_PERL_RETURN },
	{ "Perl_pp_entersub", "Perl_pop_scope", ROLE_PERL_XS_RETURN },
	{ "Perl_pp_goto", "Perl_pop_scope", ROLE_PERL_XS_RETURN },
	{ "Perl_dounwind", NULL, ROLE_PERL_UNWIND },
	{ "Perl_die_unwind", "__longjmp_chk", ROLE_PERL_CAUGHT },
	{ "Perl_die_unwind", "siglongjmp", ROLE_PERL_CAUGHT },
};

static void plan_calls_of(struct probe_plan *plan, struct target_file *runtime,
			  const struct symbol *function, const struct perl_point *point)
{
	uint64_t callee = elf_file_lookup(runtime->elf, point->callee).address;
	bool wants_result = point->role == ROLE_PERL_FOUND;
	_cleanup_free_ char *description = xasprintf("%s, %s %s", point->function,
						     wants_result ? "after" : "at", point->callee);
	struct transfers transfers = {};

	elf_file_list_transfers(runtime->elf, function, &transfers);
	array_for_each(call, &transfers) {
		const char *import = elf_file_transfer_import(runtime->elf, call);

		if (import ? text_equal(import, point->callee) : callee && call->target == callee)
			plan_add(plan, runtime, wants_result ? call->next : call->address,
				 description,
				 (struct probe_site){
					 { wants_result ? result_operand() : argument_operand(0) },
					 point->role,
					 point->detail });
	}
	array_free(&transfers);
}

// gcc may split a function into a test and the rest, and call the rest directly from nearby.
static uint64_t real_start(const struct target_file *runtime, const struct symbol *function)
{
	enum { LONGEST_TEST = 32 };
	struct transfers transfers = {};

	if (function->size <= LONGEST_TEST)
		elf_file_list_transfers(runtime->elf, function, &transfers);

	uint64_t rest =
		transfers.count == 1 && !transfers.items->is_call ? transfers.items->target : 0;

	array_free(&transfers);
	return rest ?: function->address;
}

static struct error *without_probes(const struct target_file *runtime, struct error *err)
{
	return error_hint(error_wrap(err, "%s has no probes", runtime->path),
			  "or use a Perl that was configured with -Dusedtrace");
}

static struct error *check_layout(const struct target_file *runtime)
{
	const struct elf_file *file = runtime->elf;
	uint16_t interpreter_size = 0;
	uint8_t version = 0;

	if (!perl_build.version)
		return error_hint(
			error_new("callsight was built without a threaded Perl's headers"),
			"install Perl with its headers, and build callsight again with -Dperl=enabled");
	elf_file_read(file, elf_file_lookup_export(file, "PL_version").address, &version,
		      sizeof(version));
	elf_file_read(file, elf_file_lookup_export(file, "PL_interp_size").address,
		      &interpreter_size, sizeof(interpreter_size));
	if (version != perl_build.version || interpreter_size != perl_build.interpreter_size)
		return error_hint(
			error_new("it is another build of Perl (5.%u) than the one that "
				  "callsight knows (5.%u, threaded)",
				  version, perl_build.version),
			"build callsight with that perl first on PATH, if it is threaded");
	return NULL;
}

static struct error *plan_functions(struct probe_plan *plan, struct target_file *runtime)
{
	TRY(check_layout(runtime));
	plan->mechanism = "its interpreter's functions";
	plan->config.pairing = PAIR_PERL;
	plan->config.has_perl_roles = true;
	plan->config.perl = perl_build.layout;
	for (const struct perl_point *point = points; point < points + ARRAY_SIZE(points);
	     point++) {
		struct symbol function = elf_file_lookup(runtime->elf, point->function);

		if (!function.address)
			return error_hint(error_new("its symbols lack %s", point->function),
					  "use a Perl that is not stripped");
		if (point->role >= ROLE_PERL_RETURN && !plan_pairs_calls(plan))
			continue;
		if (point->callee)
			plan_calls_of(plan, runtime, &function, point);
		else
			plan_add(plan, runtime, real_start(runtime, &function), point->function,
				 (struct probe_site){
					 { argument_operand(0), int_argument_operand(1) },
					 point->role });
	}
	return NULL;
}

// After `goto &sub` the return bears that sub's name, and an XS sub fires none. Nor does the code
// in a regular expression, so a return cannot simply end the innermost call.
static void plan_gotos(struct probe_plan *plan, struct target_file *runtime)
{
	static const struct perl_point after_xs = { "Perl_pp_goto", "Perl_pop_scope", ROLE_END };
	struct symbol function = elf_file_lookup(runtime->elf, after_xs.function);

	plan->config.pairing = function.address ? PAIR_NAME : PAIR_INNERMOST;
	if (!function.address || !plan_pairs_calls(plan))
		return;
	plan_add(plan, runtime, function.address, after_xs.function,
		 (struct probe_site){ .role = ROLE_GOTO });
	plan_calls_of(plan, runtime, &function, &after_xs);
}

static struct error *plan_calls(struct probe_plan *plan, struct target_file *runtime)
{
	if (file_has_usdt(runtime, "perl", "sub__entry")) {
		plan_gotos(plan, runtime);
		return plan_add_usdts(plan, runtime, "perl", calls);
	}

	struct error *err = plan_functions(plan, runtime);

	return err ? without_probes(runtime, err) : NULL;
}

const struct language perl_language = {
	.name = "perl",
	.title = "Perl",
	.libraries = { "libperl" },
	.marker = "perl_run",
	.provider = "perl",
	.plan_calls = plan_calls,
};
