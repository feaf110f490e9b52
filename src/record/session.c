#include "record/session.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/file.h>

#include "base/log.h"
#include "record/attach/ways.h"
#include "record/describe.h"
#include "record/plan/settings.h"
#include "record/signals.h"

void session_deinit(struct session *session)
{
	if (session->visit)
		visit_free(session->visit);
	agent_deinit(&session->agent);
	if (session->kernel)
		kernel_feed_free(session->kernel);
	close_pointer(&session->lock);
	signals_release();
	if (session->requests.drain)
		drain_free(session->requests.drain);
	if (session->requests.planner)
		planner_free(session->requests.planner);
	if (session->budget)
		budget_free(session->budget);
	requests_deinit(&session->requests);
	captures_deinit(&session->captures);
	sieve_rules_deinit(&session->rules);
	if (session->writer)
		trace_writer_free(session->writer);
	pool_destroy(&session->shared);
	timeline_deinit(&session->timeline);
	program_deinit(&session->program);
	outside_symbols_deinit(&session->outside);
	patching_deinit(&session->patching);
	filters_deinit(&session->filters);
}

static struct error *create_pool(struct session *session)
{
	struct pool_settings settings;

	TRY(plan_settings(&settings, session->options, &session->filters, &session->program,
			  &session->timeline));
	session->shared.is_file = session->visit && session->visit->needs_file;
	TRY(pool_create(&session->shared, &settings));
	session->shared.pool->tracing_off = session->filters.options.start_off;
	return NULL;
}

// After the launch, so that the program does not inherit it.
static void raise_priority(uint32_t priority)
{
	struct sched_param parameter = { (int)priority };

	if (priority && sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &parameter) < 0)
		log_as_warning(error_hint(error_errno("--rt-prio: cannot run at priority %" PRIu32,
						      priority),
					  "it is 1 to 99, and needs CAP_SYS_NICE or `ulimit -r`"));
}

static struct error *open_kernel(struct session *session)
{
	const struct record_options *options = session->options;
	struct filters *filters = &session->filters;

	// What the kernel does in a call goes with that call, so the engine has to see every one.
	if (kernel_options_trace_calls(&options->kernel) || options->kernel.events.count)
		filters->options.may_change |= filters_drop_calls(filters) ||
					       filters->selects_in_kernel ||
					       options->kernel.skips_outer;
	return kernel_feed_create(
		&(struct kernel_request){ &options->kernel, filters, options->clock,
					  options->trimming.estimates_returns,
					  options->attach.pid ?: session->child.pid,
					  options->attach.pid },
		&session->kernel);
}

static void start_kernel(struct session *session)
{
	bool skips_outer = session->options->kernel.skips_outer;

	if (!session->kernel)
		return;
	session->rules.kernel = (struct kernel_rules){
		.view.full = !skips_outer,
		.is_active = skips_outer || session->filters.selects_in_kernel,
	};
	session->requests.kernel = session->kernel;
	drain_set_kernel(session->requests.drain, session->kernel);
	kernel_feed_start(session->kernel, session->writer, session->child.pid);
}

static void set_bounds(struct session *session)
{
	const struct record_options *options = session->options;

	keeper_set_source(options->keeper, (struct event_source){ &session->rules, drain_cut_copy,
								  session->requests.drain });
	if (!options->budget)
		return;
	session->budget = budget_create((struct budget_setting){
		options->budget, session->shared.pool, &session->timeline, session->writer,
		&session->rules, session->requests.planner });
	drain_set_budget(session->requests.drain, session->budget);
}

// Mistakes in the options, and programs that cannot be traced, are found before anything is made.
static struct error *examine_request(struct session *session)
{
	const struct record_options *options = session->options;

	TRY(filters_init(&session->filters, &options->filters));
	TRY(captures_add_rules(&session->filters, &options->values));
	TRY(patching_init(&session->patching, options));
	TRY(outside_symbols_init(&session->outside, options->symbol_directory));
	TRY(session->visit ? visit_prepare(session->visit, &session->filters, &session->program) :
			     program_init(&session->program, options));
	session->patching.interpreted = session->program.language.interpreter;
	return options->agent ? agent_prepare() : NULL;
}

static struct error *launch(struct session *session)
{
	const struct record_options *options = session->options;

	if (options->keep_pid)
		TRY(child_split(&session->child, &session->program, options));
	TRY(open_kernel(session));
	timeline_init(&session->timeline, options->clock);
	TRY(create_pool(session));
	signals_take(session->shared.pool);
	TRY(keeper_create_writer(options->keeper, &session->writer));
	if (options->keep_pid && options->directory) {
		session->lock = open(options->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		flock(session->lock, LOCK_EX | LOCK_NB);
	}
	session->started = timeline_now(&session->timeline);
	if (session->visit)
		child_adopt(&session->child, options->attach.pid);
	else
		TRY(child_launch(&session->child, &session->program, options, &session->shared));
	log_debug(LOG_MAIN, 1, "recording %s, process %d, into %s", session->program.path,
		  session->child.pid, options->directory ?: "memory");
	return NULL;
}

// What answers the runtimes, and what takes their events.
static void create_servers(struct session *session)
{
	const struct record_options *options = session->options;

	sieve_rules_init(&session->rules, trace_writer_catalog(session->writer), &session->filters);
	session->rules.marks_conditions = true;
	captures_init(&session->captures, &options->values, session->writer, &session->rules,
		      &session->shared.pool->cookbook);
	session->requests = (struct requests){
		.captures = &session->captures,
		.pool = session->shared.pool,
		.timeline = &session->timeline,
		.writer = session->writer,
		.planner = planner_create(options, session->writer, &session->rules,
					  &session->patching, &session->outside,
					  &session->captures),
		.drain = drain_create(session->shared.pool, &session->timeline, &session->rules,
				      session->writer,
				      session->child.is_kept ? 0 : session->child.pid),
	};
	session->requests.methods = (struct methods){ session->writer, session->requests.planner,
						      &session->captures,
						      session->visit ? 0 : session->child.pid };
	drain_set_captures(session->requests.drain, &session->captures);
	drain_set_observer(session->requests.drain, options->observer);
	drain_set_trimming(session->requests.drain, options->trimming);
}

static struct error *attach(struct session *session)
{
	struct visit *visit = session->visit;

	visit_plan(visit, &session->requests);
	session->started = timeline_now(&session->timeline);
	TRY(visit_begin(visit, &session->shared, &session->requests));
	announce_attachment(session->options, visit->language->name, visit->way->means);
	return NULL;
}

struct error *session_begin(struct session *session)
{
	const struct record_options *options = session->options;

	TRY(examine_request(session));
	TRY(launch(session));
	raise_priority(options->priority);
	create_servers(session);
	start_kernel(session);
	set_bounds(session);
	describe_recorder(session->writer, options, session->timeline.clock);
	if (session->program.language.interpreter)
		trace_writer_set(session->writer, "language", "%s",
				 session->program.language.interpreter->name);

	struct error *err = options->agent ? agent_listen(&session->agent, session->child.pid) :
					     NULL;

	if (err)
		log_as_warning(err);
	if (session->visit)
		TRY(attach(session));
	observers_call(&options->observer, begin, trace_writer_catalog(session->writer),
		       session->child.pid);
	return NULL;
}
