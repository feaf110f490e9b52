#include "probe/session.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "probe/kernel.h"
#include "probe/upkeep.h"
#include "symbols/registers.h"

enum { DEFAULT_MAX_ROWS = 1 << 18, DEFAULT_RING_SIZE = 4 << 20 };

// timeout(1) sends its signal twice. Only one that comes this much later means "quit now".
#define IMPATIENCE NS_PER_SECOND
// Bounds the delay of a signal that comes just before the wait.
#define LONGEST_SLEEP (100 * NS_PER_MS)

static volatile uint64_t interrupted_at;

static void on_signal(int number)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	if (interrupted_at && now - interrupted_at > IMPATIENCE)
		_exit(128 + number);
	interrupted_at = interrupted_at ?: now;
}

static struct error *no_language(const struct probe_session *session)
{
	struct error *err = error_new("%s runs none of Java, Perl, PHP, Python, Ruby and Tcl",
				      session->target.name);

	err = error_hint(err, "to count its system calls: callsight calls -S %d",
			 session->target.pid);
	return error_hint(err, "to see its C functions: callsight live --attach %d -P .",
			  session->target.pid);
}

static struct error *choose_language(struct probe_session *session)
{
	const struct probe_request *request = &session->request;

	if (request->language)
		return language_named(request->language, request->mode, &session->language);
	session->language = language_detect(&session->target);
	if (language_serves(session->language, request->mode))
		return NULL;
	if (request->mode != MODE_OBJECTS)
		return no_language(session);
	log_warning("%s has no probes on its objects, so these are its blocks from malloc",
		    session->language->title);
	session->language = &c_language;
	return NULL;
}

static struct error *make_plan(struct probe_session *session, bool wants_language,
			       struct error **caveat)
{
	probe_plan_deinit(&session->plan);
	target_deinit(&session->target);
	session->plan = (struct probe_plan){
		.target = &session->target,
		.config = { .seed = hash_step(getpid(), clock_now(CLOCK_REALTIME)),
			    .mode = session->request.mode,
			    .is_for_trace = session->request.is_for_trace },
	};
	session->language = NULL;
	TRY(target_init(&session->target, session->request.pid));
	if (!wants_language)
		return NULL;
	TRY(choose_language(session));
	return language_plan(session->language, &session->plan, caveat);
}

static bool is_starting_up(const struct target *target)
{
	return target->name && !target_has_ended(target) && target_age(target) < START_UP_TIME;
}

static struct error *plan_patiently(struct probe_session *session)
{
	const struct probe_request *request = &session->request;
	bool wants_language = request->language ? !text_equal(request->language, "none") :
						  !request->syscalls;
	struct error *err, *caveat = NULL;

	while ((err = make_plan(session, wants_language, &caveat)) &&
	       is_starting_up(&session->target)) {
		error_free(err);
		usleep(RETRY_TIME / NS_PER_US);
	}
	if (caveat)
		log_as_warning(caveat);
	// With its probes planned, what failed was a switch. System calls can still be seen.
	if (err && request->syscalls && session->plan.points.count) {
		log_as_warning(err);
		return NULL;
	}
	return err;
}

static struct prefix hash_prefix(const struct probe_plan *plan, const char *text)
{
	size_t length = strlen(text ?: "");

	return (struct prefix){ plan_hash(plan, text, length), length };
}

static void configure(struct probe_session *session)
{
	struct probe_config *config = &session->plan.config;
	struct target *target = &session->target;

	config->class_prefix = hash_prefix(&session->plan, session->request.class_prefix);
	config->method_prefix = hash_prefix(&session->plan, session->request.method_prefix);
	config->pid = target->inner_pid;
	config->namespace_device = target->namespace_device;
	config->namespace_inode = target->namespace_inode;
	config->main_stack_low = target->stack_low;
	config->main_stack_high = target->stack_high;
	config->stack_pointer = register_of_stack();
	session->is_32_bit = target->stack_high && target->stack_high <= UINT32_MAX;
	array_for_each(file, &target->files)
		target_forget_symbols(file);
}

struct error *probe_session_init(struct probe_session *session, const struct probe_request *request)
{
	*session = (struct probe_session){ .request = *request };
	session->request.max_rows = request->max_rows ?: DEFAULT_MAX_ROWS;
	session->request.ring_size = request->ring_size ?: DEFAULT_RING_SIZE;
	if (request->language && !(request->syscalls && text_equal(request->language, "none")))
		TRY(language_named(request->language, request->mode, &session->language));
	if (request->pid == getpid())
		return error_hint(error_usage("%d is this command's own pid", request->pid),
				  "give that of the program to look into");
	TRY(target_check_pid(request->pid));
	TRY(kernel_check_permission());
	TRY(plan_patiently(session));
	configure(session);
	return probe_program_load(&session->program, &session->plan,
				  &(struct program_options){ session->request.max_rows,
							     session->request.ring_size,
							     request->syscalls });
}

void probe_session_deinit(struct probe_session *session)
{
	if (session->upkeep)
		upkeep_free(take_ptr(session->upkeep));
	probe_program_deinit(&session->program);
	probe_plan_deinit(&session->plan);
	target_deinit(&session->target);
}

struct error *probe_session_start(struct probe_session *session)
{
	const struct probe_plan *plan = &session->plan;
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN) // as under nohup
		sigaction(SIGHUP, &action, NULL);
	if (plan->mending.address &&
	    !target_write(&session->target, plan->mending.address, plan->mending.value))
		return error_hint(error_errno("cannot make %s safe to probe", session->target.name),
				  "run this with CAP_SYS_PTRACE");
	TRY(probe_program_attach(&session->program, &session->plan));
	if (session->program.links.count)
		session->upkeep = upkeep_create(&session->program, plan, &interrupted_at);
	session->started = clock_now(CLOCK_MONOTONIC);
	__atomic_store_n(&session->program.status->enabled, true, __ATOMIC_SEQ_CST);
	return NULL;
}

bool probe_session_wait(struct probe_session *session, uint64_t deadline)
{
	for (;;) {
		uint64_t now = clock_now(CLOCK_MONOTONIC);
		uint64_t left = MIN(subtract_or_zero(deadline, now), LONGEST_SLEEP);
		struct pollfd ended = { session->target.pidfd, POLLIN };

		// Once the process has ended, nothing tells what it last ran.
		if (now - session->last_look >= LONGEST_SLEEP) {
			session->has_changed |= target_has_changed(&session->target);
			session->last_look = now;
		}
		if (interrupted_at || target_has_ended(&session->target))
			return false;
		if (!left)
			return true;
		ppoll(&ended, 1, &(struct timespec){ 0, (long)left }, NULL);
	}
}

void probe_session_stop(struct probe_session *session)
{
	__atomic_store_n(&session->program.status->enabled, false, __ATOMIC_SEQ_CST);
	session->stopped = clock_now(CLOCK_MONOTONIC);
}

static void explain_emptiness(const struct probe_session *session)
{
	const struct probe_request *request = &session->request;
	double seconds = (double)(session->stopped - session->started) / NS_PER_SECOND;

	log_warning("%s %s in these %.1f s", session->target.name,
		    request->mode == MODE_OBJECTS		    ? "allocated nothing" :
		    request->class_prefix || request->method_prefix ? "made no call that matches" :
		    request->mode == MODE_TIME			    ? "finished no call" :
								      "made no call",
		    seconds);
	if (request->class_prefix || request->method_prefix)
		log_detail("-C and -M match the start of a name; leave them out to see the names");
	else if (session->language == &c_language)
		log_detail("it may be idle, or take its memory straight from the kernel");
	else
		log_detail("it may be idle or in one long call, or its children may do the work");
}

void probe_session_warn(const struct probe_session *session, bool was_empty)
{
	static const char *const texts[SHORT_COUNT] = {
		[SHORT_NO_FRAME] = "calls are left out, as too many were open at once",
		[SHORT_NO_THREAD] = "events are left out, as the kernel had no memory for a thread",
		[SHORT_UNREADABLE] = "names could not be read, as their pages were not in memory",
	};
	const __u64 *shortfalls = session->program.status->shortfalls;
	uint64_t unseen = shortfalls[SHORT_UNSEEN_END];
	uint64_t open = session->program.status->open_calls;

	for (size_t i = 0; i < SHORT_COUNT; i++) {
		if (shortfalls[i] && texts[i])
			log_warning("%llu %s", shortfalls[i], texts[i]);
	}
	if (unseen) {
		log_warning("%" PRIu64 " call%s ended with no return, and %s no true time", unseen,
			    unseen == 1 ? "" : "s", unseen == 1 ? "has" : "have");
		if (session->plan.unseen_remedy)
			log_detail("%s", session->plan.unseen_remedy);
	}
	if (open)
		log_warning("%" PRIu64 " call%s had not returned yet, and %s left out", open,
			    open == 1 ? "" : "s", open == 1 ? "is" : "are");
	if (session->language && (session->has_changed || target_has_changed(&session->target)))
		log_warning("%s has run another program since, which was not probed",
			    session->target.name);
	else if (was_empty)
		explain_emptiness(session);
}
