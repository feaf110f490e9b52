// calls, flow and objnew, which differ only in what they print.
#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/census.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "record/attach/visit.h"
#include "record/attach/ways.h"
#include "view/flow.h"

static struct error *not_a_pid(const char *word)
{
	struct error *err = error_usage("'%s' is not a pid", word);

	// bcc's man pages put the language there.
	for (const struct language *const *each = languages; *each; each++) {
		if (text_equal((*each)->name, word))
			err = error_hint(err, "to name the language, write: -l %s", word);
	}
	err = error_hint(err, "`pgrep -a NAME` lists the pids of a program");
	return error_hint(err, "to run a command, put -- before it");
}

static bool is_number(const char *word)
{
	return word && *word && !word[strspn(word, "0123456789")];
}

// Leaves only the command among the operands, if there is one after a "--".
static struct error *parse_operands(struct settings *settings, uint64_t *interval)
{
	char **words = settings->operands.items;
	size_t count = settings->operands.count, dashes = settings->operands_before_dashes;
	bool has_command = settings->has_dashes && dashes < count && !is_number(words[dashes]);
	size_t own = has_command ? dashes : count, has_pid = !has_command && !settings->directory;
	size_t most = settings->directory ? 0 : has_pid + (settings->probe.mode != MODE_FLOW);
	uint64_t pid = 0;

	if (has_command && settings->directory)
		return error_hint(error_usage("-d and a command cannot go together"),
				  "to keep the trace of a command, use record");
	if (has_pid && !count)
		return error_hint(
			error_hint(error_usage("no process is named"),
				   "give its pid; `pgrep -a NAME` lists those of a program"),
			"or give -- COMMAND, or a trace with -d");

	struct error *err = has_pid ? parse_number(words[0], 1, INT32_MAX, &pid) : NULL;

	if (err) {
		error_free(err);
		return not_a_pid(words[0]);
	}
	if (own > most)
		return error_hint(error_usage("there is no use for '%s'", words[most]), "write: %s",
				  settings->command->operands);
	settings->probe.pid = (pid_t)pid;
	err = own > has_pid ? parse_time(words[has_pid], NS_PER_SECOND, interval) : NULL;
	settings->operands.count -= own;
	memmove(words, words + own, (settings->operands.count + 1) * sizeof(*words));
	return err ? error_wrap(err, "INTERVAL") : NULL;
}

static struct tally_subject subject_of(const struct probe_session *session)
{
	return (struct tally_subject){ session->request.mode, session->target.pid,
				       probe_session_language(session) };
}

// Text for people goes to stderr when stdout is for programs.
static struct error *start(struct settings *settings, struct probe_session *session,
			   struct output *out)
{
	struct output aside, *notes = settings->tally.format == PROBE_TEXT ? out : &aside;
	struct tally_subject subject = subject_of(session);

	output_init(&aside, STDERR_FILENO, false);
	if (settings->verbosity)
		print_probe_plan(session, notes);
	output_flush(notes);
	error_free(output_deinit(&aside));
	TRY(probe_session_start(session));
	announce_tracing(&subject, settings->tally.format, out);
	return NULL;
}

static struct error *print_tables(struct probe_session *session,
				  const struct tally_options *options, uint64_t interval,
				  struct output *out)
{
	_cleanup_probe_names_ struct probe_names names = { session };
	struct tally_subject subject = subject_of(session);
	struct tally tally = {};
	struct error *err = NULL;
	uint64_t last = session->started;
	bool was_empty = true, goes_on = true;

	for (unsigned number = 1; goes_on && !err && !out->failure; number++) {
		uint64_t deadline = interval ? session->started + number * interval : UINT64_MAX;

		goes_on = probe_session_wait(session, deadline) && options->repeats;
		if (!goes_on)
			probe_session_stop(session);

		uint64_t now = clock_now(CLOCK_MONOTONIC);

		err = tally_read(&names, &tally);
		was_empty &= !tally.count;
		print_tally(&subject, &tally, options, number, now - last, out);
		output_flush(out);
		last = now;
	}
	array_free(&tally);
	if (!err && !out->failure) {
		probe_names_warn(&names);
		probe_session_warn(session, was_empty);
	}
	return err;
}

static struct error *run_in(struct settings *settings, struct probe_session *session,
			    uint64_t interval, struct output *out)
{
	_cleanup_probe_ring_ struct probe_ring ring = {};

	if (session->plan.size_note)
		log_note("%s", session->plan.size_note);
	if (session->request.mode == MODE_FLOW)
		TRY(probe_ring_init(&ring, session));
	TRY(start(settings, session, out));
	if (session->request.mode != MODE_FLOW)
		return print_tables(session, &settings->tally, interval, out);
	print_flow(&ring, settings->tally.format, out);
	return NULL;
}

static bool needs_hooks(const struct settings *settings)
{
	return settings->selection.filters.rules.count || settings->selection.filters.no_libcall ||
	       settings->record.language.own_code.count;
}

// Whatever stands in the way is left for the probes to tell.
static bool prefers_hooks(const struct settings *settings)
{
	struct record_options options = settings->record;
	struct visit *visit = NULL;

	if (options.attach.via != VIA_ANY)
		return options.attach.via == VIA_INJECT;
	// Only probes see the system calls of a running process.
	if (settings->probe.syscalls)
		return false;
	options.attach = (struct attach_options){ settings->probe.pid,
						  needs_hooks(settings) ? VIA_INJECT : VIA_ANY };
	options.language.name = settings->probe.language;
	options.language.allocations = options.language.only_allocations = settings->probe.mode ==
									   MODE_OBJECTS;
	error_free(visit_create(&options, &visit));

	bool has_hooks = visit && visit->hooks.interpreter;

	if (visit)
		visit_free(visit);
	return has_hooks;
}

// As with probes, the calls inside libraries count too, unless the user has said what to leave out.
static struct error *inject(struct settings *settings, uint64_t interval, int *status)
{
	settings->record.attach =
		(struct attach_options){ settings->probe.pid, VIA_INJECT, .is_announced = true };
	settings->record.attach.prefers_libraries = !settings->record.language.own_code.count;
	settings->record.drop_when_full = true;
	settings->operands.count = 0;
	return census_of_recording(settings, interval, status);
}

// The result is out before the probes are detached, which can take a while.
static struct error *probe(struct settings *settings, uint64_t interval)
{
	const struct record_options *record = &settings->record;
	_cleanup_probe_session_ struct probe_session session = {};
	struct output out;

	if (needs_hooks(settings))
		return error_hint(
			error_usage("probes have no use for -F, -N, --no-libcall or --own-code"),
			"those go with -- COMMAND, or with --via=inject");
	TRY(probe_session_init(&session, &settings->probe));
	if (language_has_way(session.language) && record->attach.via == VIA_ANY)
		log_note("tracing through " PROBE_MEANS);
	TRY(open_destination(settings, NULL, &out));

	struct error *err = run_in(settings, &session, interval, &out);

	return error_first(err, close_output(&out));
}

static struct error *run(struct settings *settings, uint64_t interval, int *status)
{
	if (settings->directory)
		return census_of_trace(settings);
	settings->no_pager = true;
	if (!settings->probe.pid)
		return census_of_recording(settings, interval, status);
	return prefers_hooks(settings) ? inject(settings, interval, status) :
					 probe(settings, interval);
}

struct error *command_calls(struct settings *settings, int *status)
{
	uint64_t interval = 0;

	settings->probe.mode = settings->tally.sorts_by_sum ? MODE_TIME : MODE_COUNT;
	TRY(parse_operands(settings, &interval));
	if (settings->tally.repeats && !interval)
		return error_hint(error_usage("--repeat needs an INTERVAL"),
				  "put the seconds between tables after the pid, or before the --");
	if (settings->probe.language && text_equal(settings->probe.language, "none"))
		settings->probe.syscalls = true;
	return run(settings, interval, status);
}

struct error *command_flow(struct settings *settings, int *status)
{
	settings->probe.mode = MODE_FLOW;
	TRY(parse_operands(settings, &(uint64_t){ 0 }));
	return run(settings, 0, status);
}

struct error *command_objnew(struct settings *settings, int *status)
{
	uint64_t interval = 0;

	settings->probe.mode = MODE_OBJECTS;
	TRY(parse_operands(settings, &interval));
	settings->tally.repeats = interval;
	settings->tally.sorts_by_sum = !settings->tally.top;
	settings->tally.top = settings->tally.top ?: settings->top_by_size;
	return run(settings, interval, status);
}
