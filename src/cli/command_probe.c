// calls, flow and objnew, which differ only in what they print.
#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "view/flow.h"

// Sets *interval to 0 if there is none. NULL for a command that takes none.
static struct error *parse_operands(struct settings *settings, uint64_t *interval)
{
	char **words = settings->operands.items;
	size_t most = interval ? 2 : 1;
	uint64_t pid;

	if (!settings->operands.count)
		return error_hint(error_usage("no process is named"),
				  "give its pid; `pgrep -a NAME` lists those of a program");
	if (settings->operands.count > most)
		return error_hint(error_usage("there is no use for '%s'", words[most]), "write: %s",
				  settings->command->operands);

	struct error *err = parse_number(words[0], 1, INT32_MAX, &pid);

	if (err) {
		error_free(err);
		return error_hint(error_usage("'%s' is not a pid", words[0]),
				  "`pgrep -a NAME` lists the pids of a program");
	}
	settings->probe.pid = (pid_t)pid;
	err = interval && words[1] ? parse_time(words[1], NS_PER_SECOND, interval) : NULL;
	return err ? error_wrap(err, "INTERVAL") : NULL;
}

// Text for people goes to stderr when stdout is for programs.
static struct error *start(struct settings *settings, struct probe_session *session,
			   struct output *out)
{
	const char *language = probe_session_language(session);
	struct output aside, *notes = settings->tally.format == PROBE_TEXT ? out : &aside;
	pid_t pid = session->target.pid;

	output_init(&aside, STDERR_FILENO, false);
	if (settings->verbosity)
		print_probe_plan(session, notes);
	output_flush(notes);

	struct error *err = probe_session_start(session);

	if (!err && session->request.mode == MODE_FLOW)
		output_printf(notes, "Tracing method calls in %s process %d... Ctrl-C to quit.\n",
			      language, pid);
	else if (!err)
		output_printf(notes, "Tracing %s in process %d (language: %s)... Ctrl-C to quit.\n",
			      session->request.mode == MODE_OBJECTS ? "allocations" : "calls", pid,
			      language);
	output_flush(notes);
	error_free(output_deinit(&aside));
	return err;
}

static struct error *print_tables(struct probe_session *session,
				  const struct tally_options *options, uint64_t interval,
				  struct output *out)
{
	_cleanup_probe_names_ struct probe_names names = { session };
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
		print_tally(session, &tally, options, number, now - last, out);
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

// The result is out before the probes are detached, which can take a while.
static struct error *run(struct settings *settings, enum probe_mode mode, uint64_t interval)
{
	_cleanup_probe_session_ struct probe_session session = {};
	struct output out;

	settings->probe.mode = mode;
	TRY(probe_session_init(&session, &settings->probe));
	settings->no_pager = true;
	open_output(settings, &out);

	struct error *err = run_in(settings, &session, interval, &out);

	return error_first(err, close_output(&out));
}

struct error *command_calls(struct settings *settings, int *status)
{
	uint64_t interval = 0;

	TRY(parse_operands(settings, &interval));
	if (settings->tally.repeats && !interval)
		return error_hint(error_usage("--repeat needs an INTERVAL"),
				  "put the seconds between tables after the pid");
	if (settings->probe.language && text_equal(settings->probe.language, "none"))
		settings->probe.syscalls = true;
	return run(settings, settings->tally.sorts_by_sum ? MODE_TIME : MODE_COUNT, interval);
}

struct error *command_flow(struct settings *settings, int *status)
{
	TRY(parse_operands(settings, NULL));
	return run(settings, MODE_FLOW, 0);
}

struct error *command_objnew(struct settings *settings, int *status)
{
	uint64_t interval = 0;

	TRY(parse_operands(settings, &interval));
	settings->tally.repeats = interval;
	settings->tally.sorts_by_sum = !settings->tally.top;
	settings->tally.top = settings->tally.top ?: settings->top_by_size;
	return run(settings, MODE_OBJECTS, interval);
}
