#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/quote.h"
#include "base/text.h"
#include "base/thread.h"
#include "record/net/names.h"
#include "record/net/sender_state.h"

// The longest that a link which has stopped moving holds the recorder back.
#define STALL (500 * NS_PER_MS)
#define NAP (50 * NS_PER_MS)

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };
static volatile sig_atomic_t is_interrupted;

static void wait_for_change(struct sender *sender)
{
	uint64_t until = clock_now(CLOCK_MONOTONIC) + NAP;

	pthread_cond_clockwait(&sender->changed, &sender->lock, CLOCK_MONOTONIC,
			       &(struct timespec){ (time_t)(until / NS_PER_SECOND),
						   (long)(until % NS_PER_SECOND) });
}

// Signals are the recorder's business, and a blocked SIGPIPE ends nothing.
static bool start_thread(struct sender *sender)
{
	if (!sender->has_thread)
		sender->has_thread =
			thread_start_without_signals(&sender->thread, sender_run, sender);
	return sender->has_thread;
}

static void stop_thread(struct sender *sender)
{
	if (!sender->has_thread)
		return;
	eventfd_write(sender->cancel_fd, 1);
	pthread_join(sender->thread, NULL);
	sender->has_thread = false;
}

static uint64_t time_since(uint64_t moment)
{
	return subtract_or_zero(clock_now(CLOCK_MONOTONIC), moment);
}

static bool make_room(struct sender *sender)
{
	struct backlog *backlog = &sender->backlog;

	while (backlog_size(backlog) > sender->allowance && sender->phase == SENDER_LINKED &&
	       time_since(sender->progress) < STALL)
		wait_for_change(sender);
	if (backlog_size(backlog) <= sender->allowance)
		return true;

	struct error *err = backlog->path ? NULL : backlog_spill(backlog, sender->trace);

	if (!err) {
		sender->allowance = backlog_size(backlog);
		return true;
	}
	log_as_warning(err);
	errno = ENOBUFS;
	return false;
}

static bool append(void *context, enum file file, const void *bytes, size_t size)
{
	struct sender *sender = context;

	if (!start_thread(sender))
		return false;
	pthread_mutex_lock(&sender->lock);

	bool is_kept = (file != FILE_EVENTS || make_room(sender)) &&
		       backlog_append(&sender->backlog, file, bytes, size);
	int cause = errno;

	pthread_mutex_unlock(&sender->lock);
	eventfd_write(sender->wake_fd, 1);
	errno = cause;
	return is_kept;
}

// A receiver that has too many senders is waited for.
static struct error *dial_first(struct sender *sender)
{
	uint64_t began = clock_now(CLOCK_MONOTONIC);
	struct sigaction previous;
	struct error *err;

	// Only for now: the program is to inherit what we did.
	sigaction(SIGPIPE, &(struct sigaction){ .sa_handler = SIG_IGN }, &previous);
	while ((err = sender_dial(sender)) && sender->link.refusal == REFUSAL_BUSY &&
	       time_since(began) < sender->options->retry_time) {
		error_free(err);
		usleep(4 * NAP / NS_PER_US);
	}
	sigaction(SIGPIPE, &previous, NULL);
	return err ? error_wrap(err, "cannot send to %s", sender->route.label) : NULL;
}

struct error *sender_create(const struct net_options *options, const char *trace,
			    struct sender **ret)
{
	_cleanup_(sender_free_pointer) struct sender *sender = xcalloc(1, sizeof(*sender));

	*sender = (struct sender){
		.options = options,
		.trace = trace,
		.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.cancel_fd = eventfd(0, EFD_CLOEXEC),
		.link.fd = -1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.allowance = WINDOW_BYTES,
	};
	backlog_init(&sender->backlog);
	if (sender->wake_fd < 0 || sender->cancel_fd < 0)
		return error_errno("cannot start the sender");
	if (options->stored_trace)
		TRY(backlog_open(&sender->backlog, options->stored_trace));
	TRY(route_init(&sender->route, options));
	TRY(dial_first(sender));
	sender->progress = clock_now(CLOCK_MONOTONIC);
	sender->sink_name = xasprintf("the backlog for %s", sender->route.label);
	sender->sink = (struct trace_sink){ append, sender, sender->sink_name };
	*ret = take_ptr(sender);
	return NULL;
}

void sender_free(struct sender *sender)
{
	stop_thread(sender);
	link_deinit(&sender->link);
	backlog_deinit(&sender->backlog);
	route_deinit(&sender->route);
	close_pointer(&sender->wake_fd);
	close_pointer(&sender->cancel_fd);
	error_free(sender->trouble);
	free(sender->sink_name);
	free(sender);
}

const struct trace_sink *sender_sink(const struct sender *sender)
{
	return &sender->sink;
}

static void interrupt(int number)
{
	is_interrupted = true;
}

static void wait_for_end(struct sender *sender)
{
	uint64_t began = clock_now(CLOCK_MONOTONIC), retry_time = sender->options->retry_time;
	bool has_told = false;

	pthread_mutex_lock(&sender->lock);
	sender->is_complete = true;
	eventfd_write(sender->wake_fd, 1);
	while (!is_interrupted && sender->phase != SENDER_DONE && sender->phase != SENDER_REFUSED) {
		uint64_t progress = sender->progress, waited = time_since(MAX(began, progress));

		if (sender->phase == SENDER_UNLINKED && waited >= retry_time)
			break;
		if (waited > 2 * NS_PER_SECOND && !has_told) {
			has_told = true;
			log_note("waiting for %s; Ctrl-C keeps the rest of the trace here",
				 sender->route.label);
		}
		wait_for_change(sender);
	}
	pthread_mutex_unlock(&sender->lock);
}

static struct error *keep_rest(struct sender *sender)
{
	struct backlog *backlog = &sender->backlog;
	struct error *err = error_wrap(take_ptr(sender->trouble) ?: error_new("interrupted"),
				       "%s has not confirmed the whole trace", sender->route.label);
	struct error *failure = backlog_spill(backlog, sender->trace);

	if (failure) {
		err = error_hint(err, "the rest is lost%s: %s", backlog->path ? " in part" : "",
				 failure->message);
		error_free(failure);
	}
	if (!backlog->path || backlog->stored)
		return err;

	const struct net_options *options = sender->options;
	_cleanup_free_ char *path = quote_shell(backlog->path);
	_cleanup_free_ char *host = quote_shell(options->host);
	_cleanup_free_ char *token = quote_shell(options->token_file ?: "");

	err = error_hint(err, "the rest is kept in %s, which opens as a trace", backlog->path);
	return error_hint(err, "to deliver it: callsight record --host %s --port %u%s%s --send %s",
			  host, options->port, options->token_file ? " --token-file " : "",
			  options->token_file ? token : "", path);
}

static struct error *conclude(struct sender *sender)
{
	if (sender->phase != SENDER_DONE)
		return keep_rest(sender);

	_cleanup_free_ char *trace = name_make_safe(sender->trace);

	if (sender->backlog.stored || !text_equal(sender->backlog.ticket.name, trace) ||
	    !strstr(sender->trace, trace))
		log_note("%s has the trace as %s", sender->route.label,
			 sender->backlog.ticket.name);

	struct error *err = backlog_remove(&sender->backlog);

	if (err)
		log_as_warning(err);
	return NULL;
}

struct error *sender_finish(struct sender *sender)
{
	struct sigaction previous[ARRAY_SIZE(stop_signals)], previous_size;

	if (!start_thread(sender))
		return error_errno("cannot start the sender");
	sigaction(SIGXFSZ, &(struct sigaction){ .sa_handler = SIG_IGN }, &previous_size);
	for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++) {
		sigaction(stop_signals[i], NULL, &previous[i]);
		if (previous[i].sa_handler != SIG_IGN)
			signal(stop_signals[i], interrupt);
	}
	wait_for_end(sender);
	stop_thread(sender);

	struct error *err = conclude(sender);

	for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++)
		sigaction(stop_signals[i], &previous[i], NULL);
	sigaction(SIGXFSZ, &previous_size, NULL);
	return err;
}
