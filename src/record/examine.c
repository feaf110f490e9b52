#include "record/examine.h"

#include <sys/utsname.h>

#include "base/feature.h"
#include "base/file.h"
#include "base/text.h"
#include "inject/obstacles.h"
#include "probe/kernel.h"
#include "probe/language.h"
#include "probe/languages/layouts.h"
#include "probe/program.h"
#include "record/attach/way_java.h"
#include "record/attach/ways.h"
#include "record/kernel/listing.h"
#include "record/program.h"

#define BY_PID "calls, flow, objnew"
#define BY_PTRACE "--via=inject"

void findings_deinit(struct findings *findings)
{
	array_for_each(finding, findings)
		error_free(finding->text);
	array_free(findings);
}

static void add(struct findings *findings, enum verdict verdict, const char *topic,
		struct error *text)
{
	array_push(findings, (struct finding){ verdict, topic, text });
}

void examine_build(struct findings *findings)
{
	add(findings, VERDICT_HEADING, NULL, error_new("This build: callsight " CALLSIGHT_VERSION));
	for (const struct feature *each = features; each->name; each++) {
		struct error *err = feature_check(each->name);

		add(findings, err ? VERDICT_NO : VERDICT_YES, each->name,
		    err ?: error_new("for %s", each->uses));
	}
}

static struct error *try_loading(bool *has_multi_links)
{
	struct probe_plan plan = { .config.mode = MODE_TIME };
	struct probe_program program = {};

	TRY(kernel_check_permission());
	array_push(&plan.points, (struct probe_point){});

	struct error *err = probe_program_load(
		&program, &plan, &(struct program_options){ .max_rows = 1, .syscalls = true });

	*has_multi_links = program.has_multi_links;
	probe_program_deinit(&program);
	probe_plan_deinit(&plan);
	return err;
}

static void examine_bpf(struct findings *findings)
{
	bool has_multi_links = false;
	struct error *err = try_loading(&has_multi_links);

	if (err)
		add(findings, VERDICT_NO, BY_PID, err);
	else if (has_multi_links)
		add(findings, VERDICT_YES, BY_PID, error_new("the kernel accepts our BPF program"));
	else if (access("/sys/bus/event_source/devices/uprobe", F_OK) == 0)
		add(findings, VERDICT_YES, BY_PID,
		    error_hint(error_new("but each probe takes about 0.1 s to detach"),
			       "Linux 6.10 and later detach them all at once"));
	else
		add(findings, VERDICT_PARTLY, BY_PID,
		    error_hint(error_new("only `calls -S`, as the kernel shows no uprobes"),
			       "mount /sys, or boot a kernel that has CONFIG_UPROBE_EVENTS"));
}

static void examine_hooks(struct findings *findings)
{
	ARRAY(char *) titles = {};

	for (size_t i = 0; i < INTERPRETER_COUNT; i++) {
		struct error *err = interpreter_check_built(&interpreters[i]);

		if (!err)
			array_push(&titles, (char *)interpreters[i].title);
		error_free(err);
	}

	_cleanup_free_ char *list = text_join(titles.items, titles.count, ", ");

	add(findings, VERDICT_YES, "-- COMMAND", error_new("hooks for %s", list));
	array_free(&titles);
}

static void examine_kernel_events(struct findings *findings)
{
	static const struct {
		const char *topic;
		struct error *(*check)(void);
		const char *means;
	} sources[] = {
		{ "scheduler events", check_scheduler_events, "perf_event_open is allowed" },
		{ "--syscalls", check_tracepoints, "tracepoints can be opened" },
		{ "-E EVENT@kernel", check_tracepoints, "tracepoints can be opened" },
		{ "kernel functions, -k", check_function_graph, "the kernel has function_graph" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		struct error *err = sources[i].check();

		add(findings, err ? VERDICT_NO : VERDICT_YES, sources[i].topic,
		    err ?: error_new("%s", sources[i].means));
	}
}

static void examine_ptrace(struct findings *findings)
{
	int scope = yama_scope();

	if (!scope)
		add(findings, VERDICT_YES, BY_PTRACE,
		    error_new("on your own processes, or as root on any"));
	else
		add(findings,
		    scope == 3 ? VERDICT_NO :
		    geteuid()  ? VERDICT_PARTLY :
				 VERDICT_YES,
		    BY_PTRACE,
		    error_new("%s, as kernel.yama.ptrace_scope is %d",
			      scope == 3 ? "for nobody" : "for root alone", scope));
}

void examine_machine(struct findings *findings)
{
	struct utsname system = {};

	uname(&system);
	add(findings, VERDICT_HEADING, NULL, error_new("This machine: Linux %s", system.release));
	add(findings, VERDICT_YES, "record, live", error_new("they need no permission"));
	examine_hooks(findings);
	examine_kernel_events(findings);
	examine_ptrace(findings);
	examine_bpf(findings);
	if (perl_build.version)
		add(findings, VERDICT_YES, "Perl with no probes",
		    error_new("5.%u, threaded", perl_build.version));
	else
		add(findings, VERDICT_NO, "Perl with no probes",
		    error_hint(
			    error_new("this build had no headers of a threaded Perl"),
			    "install Perl with its headers, and build callsight again with -Dperl=enabled"));
	if (tcl_build.major)
		add(findings, VERDICT_YES, "Tcl with no probes",
		    error_new("%u.%u", tcl_build.major, tcl_build.minor));
	else
		add(findings, VERDICT_NO, "Tcl with no probes",
		    error_hint(error_new("this build had no private headers of Tcl"),
			       "install tcl-dev, and build callsight again with -Dtcl=enabled"));
}

// What keeps our hooks out of a process of a language that has a way in.
static struct error *check_way(struct target *target, const struct language *language)
{
	const struct interpreter *interpreter;

	TRY(interpreter_named(language->name, &interpreter));
	TRY(interpreter_check_built(interpreter));
	if (language == &java_language)
		return target->pid ? java_way_check(target) : NULL;
	return target->pid ? check_permission(target->pid) ?: check_process(target, USE_LOADER) :
			     check_cpu();
}

// Where probes fall short, the commands take the way in. Returns false if they cannot.
static bool examine_way(struct findings *findings, const struct language *language,
			struct target *target, const char *topic, const struct error *shortfall)
{
	bool is_java = language == &java_language;
	struct error *err = check_way(target, language);

	if (err && is_java && target->pid) {
		add(findings, VERDICT_NO, topic, err);
		return true;
	}
	if (err) {
		error_free(err);
		return false;
	}

	struct error *text = error_hint(error_new("through %s", language_way_means(language)),
					"with --via=bpf: %s", shortfall->message);

	for (size_t i = 0; i < shortfall->hint_count; i++)
		text = error_hint(text, "  %s", shortfall->hints[i]);
	add(findings, VERDICT_YES, topic, text);
	return true;
}

static void examine_mode(struct findings *findings, const struct language *language,
			 struct target *target, enum probe_mode mode, const char *topic)
{
	struct probe_plan plan = { target, .config.mode = mode };
	struct error *caveat = NULL;
	struct error *err = feature_check("bpf") ?: language_plan(language, &plan, &caveat);
	bool has_way = language_has_way(language);

	if (has_way && !err)
		err = kernel_check_permission();
	if (has_way && (err || caveat) &&
	    examine_way(findings, language, target, topic, err ?: caveat)) {
		error_free(error_first(err, caveat));
	} else if (err) {
		// A program that has not started yet can still be given its switch.
		add(findings, plan.points.count && !target->pid ? VERDICT_PARTLY : VERDICT_NO,
		    topic, error_first(err, caveat));
	} else if (caveat) {
		add(findings, VERDICT_PARTLY, topic, caveat);
	} else {
		add(findings, VERDICT_YES, topic, error_new("through %s", plan.mechanism));
	}
	probe_plan_deinit(&plan);
}

static void examine_recording(struct findings *findings, const char *path)
{
	char *command[] = { (char *)path, NULL };
	struct record_options options = { .command = command, .name = "callsight" };
	struct program program;
	struct error *err = program_init(&program, &options);

	add(findings,
	    !err			 ? VERDICT_YES :
	    program.language.interpreter ? VERDICT_NO :
					   VERDICT_PARTLY,
	    "record, live",
	    err	  ?:
		    error_new("%s; start it with: callsight record %s",
			      program.language.interpreter ? "through its own hook" :
							     "it has tracing hooks",
			      path));
	program_deinit(&program);
}

static void examine_injection(struct findings *findings, struct target *target,
			      const struct language *language)
{
	bool has_way = language_has_way(language);
	struct error *err = check_permission(target->pid) ?:
				    check_process(target, has_way ? USE_LOADER : 0);

	add(findings, err ? VERDICT_NO : VERDICT_YES, BY_PTRACE,
	    err	  ?:
		    error_new("attach with: callsight record --attach %d%s", target->pid,
			      has_way		       ? " --via=inject" :
			      target_has_hooks(target) ? "" :
							 " -P ."));
}

static void examine_target(struct findings *findings, struct target *target)
{
	const struct language *language = language_detect(target);

	add(findings, VERDICT_HEADING, NULL,
	    error_new("%s: %s", target->name,
		      language == &c_language ? "native code" : language->title));
	if (language->plan_calls)
		examine_mode(findings, language, target, MODE_TIME, "calls, flow");
	if (target->files.count && access(target->files.items->path, X_OK) == 0)
		examine_recording(findings, target->files.items->path);
	// A JVM loads the agent itself, with no ptrace.
	if (target->pid && language != &java_language)
		examine_injection(findings, target, language);
	examine_mode(findings, language->plan_objects ? language : &c_language, target,
		     MODE_OBJECTS, "objnew");
}

struct error *examine_process(struct findings *findings, pid_t pid)
{
	_cleanup_target_ struct target target = {};

	TRY(target_init(&target, pid));
	examine_target(findings, &target);
	return NULL;
}

struct error *examine_program(struct findings *findings, const char *name)
{
	_cleanup_target_ struct target target = {};
	_cleanup_free_ char *path = NULL;

	TRY(program_find_interpreted(name, &path));

	struct error *err = target_init_program(&target, path);

	if (err)
		return error_hint(err, "give a pid, a program, or a script that starts with #!");
	examine_target(findings, &target);
	return NULL;
}

void examine_installed_languages(struct findings *findings)
{
	static const char *const commands[] = { "java", "perl", "php", "python3", "ruby", "tclsh" };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		_cleanup_free_ char *system = xasprintf("/usr/bin/%s", commands[i]);
		const char *const names[] = { commands[i], system };

		// The first on PATH may be a version manager's script, which says nothing.
		for (size_t choice = 0; choice < ARRAY_SIZE(names); choice++) {
			_cleanup_target_ struct target target = {};
			_cleanup_free_ char *path = NULL;

			error_free(program_find_interpreted(names[choice], &path) ?:
					   target_init_program(&target, path));
			if (path && language_detect(&target) != &c_language) {
				examine_target(findings, &target);
				break;
			}
		}
	}
}
