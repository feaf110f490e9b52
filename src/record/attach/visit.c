#include "record/attach/visit.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/log.h"
#include "base/units.h"
#include "inject/obstacles.h"
#include "record/attach/ways.h"

#define HOOK_PATIENCE (3 * NS_PER_SECOND)

enum { TEXT_BYTES = 1024 };

struct helper_report {
	_Atomic bool is_live, has_left;
	uint64_t runtime_address;
	char message[TEXT_BYTES], hint[TEXT_BYTES]; // of its first error
};

struct error *visit_create(const struct record_options *options, struct visit **ret)
{
	struct visit *visit = xcalloc(1, sizeof(*visit));

	*visit = (struct visit){ .options = options, .reservation = -1, .lifeline = -1 };

	struct error *err = choose_way(visit);

	*ret = !err && visit->way ? visit : NULL;
	if (!*ret)
		visit_free(visit);
	return err;
}

void visit_free(struct visit *visit)
{
	close_pointer(&visit->lifeline);
	close_pointer(&visit->reservation);
	if (visit->report)
		munmap(visit->report, sizeof(*visit->report));
	image_deinit(&visit->image);
	target_deinit(&visit->target);
	free(visit->runtime);
	free(visit);
}

static bool enter_namespace(pid_t pid, const char *name)
{
	_cleanup_free_ char *path = xasprintf("/proc/%d/ns/%s", pid, name);
	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd >= 0 && setns(fd, 0) == 0;
}

// Whoever made a container without privileges has them all in its user namespace.
static bool share_ipc_namespace(pid_t pid)
{
	return shares_namespace(pid, "ipc") || enter_namespace(pid, "ipc") ||
	       (enter_namespace(pid, "user") && enter_namespace(pid, "ipc"));
}

struct error *visit_prepare(struct visit *visit, const struct filters *filters,
			    struct program *program)
{
	visit->filters = filters;
	if (filters->signals.count)
		return error_hint(error_usage("--signal cannot go with --attach"),
				  "its handler would stay in the process for good");
	TRY(check_cpu());
	TRY(program_find_library(visit->options->runtime_directory, visit->way->runtime_name,
				 &visit->runtime));
	TRY(reserve_process(&visit->target, &visit->reservation));
	visit->needs_file = !share_ipc_namespace(visit->target.pid);
	TRY(visit->way->check(visit));
	if (visit->needs_file && !visit->way->takes_file)
		return error_hint(
			error_new("cannot enter the IPC namespace of %s, to share memory with it",
				  visit->target.name),
			"that takes CAP_SYS_ADMIN; or start this container with --ipc=container:NAME");
	program->path = xstrdup(visit->target.files.items->path);
	program->runtime = xstrdup(visit->runtime);
	program->language = visit->hooks;
	return NULL;
}

void visit_plan(struct visit *visit, struct requests *requests)
{
	requests->attached = &visit->target;
	for (size_t i = 0; visit->way->patches && i < visit->target.files.count; i++)
		requests_plan_ahead(requests, &visit->target.files.items[i]);
}

// Takes over the error.
static void report_error(struct helper_report *report, struct error *err)
{
	if (err && !*report->message) {
		snprintf(report->message, TEXT_BYTES, "%s", err->message);
		snprintf(report->hint, TEXT_BYTES, "%s", err->hint_count ? err->hints[0] : "");
	}
	error_free(err);
}

static struct error *reported_error(const struct helper_report *report)
{
	struct error *err = *report->message ? error_new("%s", report->message) : NULL;

	return err && *report->hint ? error_hint(err, "%s", report->hint) : err;
}

static void await_end(int lifeline, uint64_t duration)
{
	struct pollfd closed = { lifeline, POLLIN };
	struct timespec limit = { (time_t)(duration / NS_PER_SECOND),
				  (long)(duration % NS_PER_SECOND) };

	ppoll(&closed, 1, duration ? &limit : NULL, NULL);
}

// In a session of its own, it gets no signal that is meant for the recorder's group.
static _Noreturn void help(struct visit *visit, int lifeline)
{
	struct helper_report *report = visit->report;
	struct pool *pool = visit->shared->pool;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	close_pointer(&visit->reservation);
	prctl(PR_SET_NAME, "attach-helper");
	visit->injection = (struct injection){ &visit->image, visit->shared->id, &pool->closed,
					       report->runtime_address };
	if (!report->is_live) {
		visit->injection.pool_file =
			visit->shared->is_file ? pool_open_for_guest(visit->shared) : -1;
		report_error(report, visit->way->enter(visit));
		close_pointer(&visit->injection.pool_file);
		report->runtime_address = visit->injection.address;
		report->is_live = !*report->message;
		pool_wake_recorder(pool);
		pool_wake_guests(&pool->doorbell);
		if (report->is_live)
			await_end(lifeline, visit->options->attach.duration);
	}
	if (visit->way->leave)
		report_error(report, visit->way->leave(visit));
	report->has_left = true;
	_exit(0);
}

static struct error *start_helper(struct visit *visit)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno("cannot start a helper");

	_cleanup_close_ int lifeline = ends[0];
	pid_t pid = fork();

	if (pid == 0) {
		close(ends[1]);
		help(visit, lifeline);
	}
	close_pointer(&visit->lifeline);
	visit->lifeline = ends[1];
	visit->helper = MAX(pid, 0);
	return pid < 0 ? error_errno("cannot start a helper") : NULL;
}

static bool helper_has_ended(struct visit *visit)
{
	if (visit->helper && waitpid(visit->helper, NULL, WNOHANG) != 0)
		visit->helper = 0;
	return !visit->helper;
}

// The interpreter may be stuck in native code, and then its hook starts later.
static bool is_live(const struct visit *visit, const struct methods *methods, uint64_t began)
{
	return visit->report->is_live &&
	       (!visit->way->awaits_hook || methods->started || methods->has_refused ||
		!visit->helper || clock_now(CLOCK_MONOTONIC) > began + HOOK_PATIENCE);
}

struct error *visit_begin(struct visit *visit, const struct shared_pool *shared,
			  struct requests *requests)
{
	struct helper_report *report = mmap(NULL, sizeof(*report), PROT_READ | PROT_WRITE,
					    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (report == MAP_FAILED)
		return error_errno("cannot start a helper");
	visit->report = report;
	visit->shared = shared;
	pool_lend(shared, process_user(visit->target.pid));
	TRY(start_helper(visit));
	for (uint64_t began = clock_now(CLOCK_MONOTONIC);;) {
		pool_arm(shared->pool);

		bool has_ended = helper_has_ended(visit);

		if (is_live(visit, &requests->methods, began))
			break;
		if (has_ended)
			return reported_error(report) ?:
				       error_new("the helper that attaches was killed");
		if (!requests_serve(requests))
			pool_sleep(shared->pool, 50 * NS_PER_MS);
	}
	if (requests->methods.has_refused)
		return error_new("%s cannot be traced by its hooks", visit->target.name);
	return NULL;
}

// The recorder and the helper have the pool too.
static bool is_deserted(struct visit *visit)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	if (now < visit->next_look)
		return false;
	visit->next_look = now + 10 * NS_PER_MS;
	return !pool_has_guests(visit->shared, 2);
}

bool visit_is_over(struct visit *visit, bool wish)
{
	if (visit->lifeline >= 0 && (wish || is_deserted(visit))) {
		close(visit->lifeline);
		visit->lifeline = -1;
	}
	if (!helper_has_ended(visit))
		return false;

	// Another takes the place of one that was killed, and only leaves.
	struct error *err = visit->report->has_left ? reported_error(visit->report) :
						      start_helper(visit);

	visit->report->has_left = true;
	if (err) {
		log_as_warning(error_wrap(err, "not all code has been put back"));
		log_detail("calls there stay slower until callsight attaches again");
	}
	return !visit->helper;
}
