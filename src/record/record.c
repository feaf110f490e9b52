// One thread does all of the recorder's work: it answers requests, drains chunks, and sleeps on
// the pool's doorbell. The recording ends when the program has, and no process has the pool mapped.
#include "record/record.h"

#include <sys/wait.h>

#include "base/log.h"
#include "base/units.h"
#include "record/attach/probed.h"
#include "record/session.h"
#include "record/signals.h"

// After a finish trigger, how long a program that is about to end anyway is waited for.
#define FINISH_GRACE (200 * NS_PER_MS)

static void tick(struct session *session)
{
	struct pool *pool = session->shared.pool;
	uint64_t time = clock_now(session->timeline.clock);

	agent_serve(&session->agent, steering_take_orders,
		    &(struct steering){ &session->requests, &session->rules });
	drain_everything(session->requests.drain);
	if (atomic_exchange(&pool->starved, 0)) {
		pool->vacancy++;
		pool_wake_guests(&pool->vacancy);
	}
	requests_tidy(&session->requests);
	session_describe_progress(session);
	session_stop_early(session, trace_writer_flush(session->writer));
	session->dismissed = !observers_tick(&session->options->observer,
					     trace_writer_catalog(session->writer), time);
}

static void notice_death(struct session *session)
{
	int status = session->child.status;

	if (WIFSIGNALED(status) && !session->requests.methods.refusal)
		log_warning("child terminated by signal: %d: %s", WTERMSIG(status),
			    strsignal(WTERMSIG(status)));
	drain_note_death(session->requests.drain, WIFSIGNALED(status));
}

// With `wish`, the program need not have ended.
static bool is_over(struct session *session, bool wish)
{
	bool has_stopped = signals_ask_to_stop() || session->stopped_early ||
			   session->shared.pool->finish_ticks;

	if (session->visit)
		return visit_is_over(session->visit, wish || has_stopped);
	if (wish)
		return true;
	if (!session->child.ended)
		return false;
	if (has_stopped)
		return true;
	requests_tidy(&session->requests);
	return !session->requests.expected.count && !pool_has_guests(&session->shared, 1);
}

static void follow_program(struct session *session)
{
	struct pool *pool = session->shared.pool;
	uint64_t next_tick = clock_now(CLOCK_MONOTONIC) + RECORDER_TICK, give_up = UINT64_MAX,
		 nap = NS_PER_MS;

	for (;;) {
		pool_arm(pool);

		bool busy = requests_serve(&session->requests);
		uint64_t now = clock_now(CLOCK_MONOTONIC);

		// The pool remembers only a thread's last few waits for an answer.
		if (busy && session->kernel)
			kernel_feed_collect(session->kernel);
		busy |= drain_full_chunks(session->requests.drain);
		if (child_reap(&session->child) && !session->child.is_kept)
			notice_death(session);
		if (pool->finish_ticks)
			give_up = MIN(give_up, now + FINISH_GRACE);
		if (is_over(session, now > give_up || session->dismissed))
			return;
		if (now >= next_tick || pool->starved) {
			tick(session);
			next_tick = clock_now(CLOCK_MONOTONIC) + RECORDER_TICK;
		} else if (!busy) {
			// Nothing signals the end of a process that the program left behind.
			pool_sleep(pool, session->child.ended ? MIN(nap, next_tick - now) :
								next_tick - now);
			nap = session->child.ended ? MIN(nap * 2, RECORDER_TICK) : nap;
		}
	}
}

// Takes over the visit.
static struct error *record_from_pool(const struct record_options *options, struct visit *visit,
				      struct record_result *result)
{
	_cleanup_(session_deinit) struct session session = {
		.options = options, .lock = -1, .visit = visit, .program.runtime_fd = -1
	};

	TRY(session_begin(&session));
	follow_program(&session);
	session_finish(&session);
	*result = (struct record_result){ session.child.ended, session.child.status,
					  session.stopped_early };
	return take_ptr(session.requests.methods.refusal);
}

static struct error *record_from_source(const struct record_options *options,
					struct record_result *result)
{
	struct visit *visit = NULL;

	if (options->attach.pid)
		TRY(visit_create(options, &visit));
	if (options->attach.pid && !visit)
		return record_through_probes(options, result);
	return record_from_pool(options, visit, result);
}

struct error *record(const struct record_options *given, struct record_result *result)
{
	struct record_options options = *given;
	struct keeper *keeper;

	TRY(keeper_create(&options, &keeper));

	struct error *err = record_from_source(&options, result);

	if (!keeper_free(keeper))
		result->incomplete = true;
	return err;
}
