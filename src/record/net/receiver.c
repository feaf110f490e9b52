#include "record/net/receiver.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "record/directory.h"
#include "record/net/address.h"
#include "record/net/reception.h"

// When all places are taken, one who has not got through the greetings in this time loses its own.
#define GRACE NS_PER_SECOND

enum { PAUSE_AFTER_FAILURE_US = 100000 };

struct receiver {
	const struct net_options *options;
	struct tls_key *key;
	struct listeners listeners;
	int root;
	int signal_fd;
	int ended_fd; // readable when a thread can be joined
	sigset_t first_mask;
	pthread_mutex_t lock; // over the list, and the last group of each visitor's fields
	ARRAY(struct visitor *) visitors;
};

struct visitor {
	struct reception reception; // first, for claim()
	struct receiver *receiver;
	pthread_t thread;
	char *peer, *host;
	uint64_t came_at;

	int fd; // -1 once it is closed
	const char *name; // NULL until it is admitted
	bool is_dismissed, has_ended;
};

static void dismiss(struct visitor *visitor)
{
	if (visitor->fd >= 0)
		shutdown(visitor->fd, SHUT_RDWR);
	visitor->is_dismissed = true;
}

static void claim(struct reception *reception)
{
	struct visitor *visitor = (struct visitor *)reception;
	struct receiver *receiver = visitor->receiver;

	pthread_mutex_lock(&receiver->lock);
	array_for_each(other, &receiver->visitors) {
		if ((*other)->fd >= 0 && (*other)->name &&
		    text_equal((*other)->name, reception->name))
			dismiss(*other);
	}
	visitor->name = reception->name;
	pthread_mutex_unlock(&receiver->lock);
}

// What the sender had a say in reaches the command only through the environment.
static void make_environment(const struct visitor *visitor, struct strings *environment)
{
	array_push(environment, xasprintf("CALLSIGHT_TRACE=%s", visitor->reception.name));
	array_push(environment, xasprintf("CALLSIGHT_SENDER=%s", visitor->host));
	for (char **setting = environ; *setting; setting++) {
		if (!text_starts_with(*setting, "CALLSIGHT_TRACE=") &&
		    !text_starts_with(*setting, "CALLSIGHT_SENDER="))
			array_push(environment, xstrdup(*setting));
	}
	array_push(environment, NULL);
}

static void run_command(const struct visitor *visitor)
{
	const struct receiver *receiver = visitor->receiver;
	char *words[] = { "sh", "-c", (char *)receiver->options->command, NULL };
	_cleanup_strings_ struct strings environment = {};
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int status = 0;
	pid_t pid;

	make_environment(visitor, &environment);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addfchdir_np(&actions, receiver->root);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &receiver->first_mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	errno = posix_spawn(&pid, "/bin/sh", &actions, &attributes, words, environment.items);
	if (errno)
		log_as_warning(error_errno("cannot run --run-cmd for %s", visitor->reception.name));
	else if (waitpid(pid, &status, 0) == pid && status)
		log_warning("--run-cmd for %s ended with status %d", visitor->reception.name,
			    WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
}

// A visitor keeps its place while its command runs, so the limit is one on commands too.
static void *serve(void *argument)
{
	struct visitor *visitor = argument;
	struct receiver *receiver = visitor->receiver;

	reception_run(&visitor->reception);
	pthread_mutex_lock(&receiver->lock);
	visitor->fd = -1;
	pthread_mutex_unlock(&receiver->lock);
	link_deinit(&visitor->reception.link);
	if (visitor->reception.is_whole && receiver->options->command)
		run_command(visitor);
	pthread_mutex_lock(&receiver->lock);
	visitor->has_ended = true;
	pthread_mutex_unlock(&receiver->lock);
	eventfd_write(receiver->ended_fd, 1);
	return NULL;
}

static void visitor_free(struct visitor *visitor)
{
	reception_deinit(&visitor->reception);
	free(visitor->peer);
	free(visitor->host);
	free(visitor);
}

static void join_ended(struct receiver *receiver)
{
	size_t kept = 0;

	eventfd_read(receiver->ended_fd, &(eventfd_t){ 0 });
	pthread_mutex_lock(&receiver->lock);
	array_for_each(visitor, &receiver->visitors) {
		if ((*visitor)->has_ended) {
			pthread_join((*visitor)->thread, NULL);
			visitor_free(*visitor);
		} else {
			receiver->visitors.items[kept++] = *visitor;
		}
	}
	receiver->visitors.count = kept;
	pthread_mutex_unlock(&receiver->lock);
}

// Connections that say nothing must not keep out the senders that hold the token.
static bool find_place(struct receiver *receiver, uint64_t now)
{
	struct visitor *stranger = NULL;
	size_t taken = 0;

	array_for_each(each, &receiver->visitors) {
		struct visitor *visitor = *each;

		if (visitor->is_dismissed || visitor->has_ended)
			continue;
		taken++;
		if (!stranger && !visitor->name && now - visitor->came_at > GRACE)
			stranger = visitor;
	}
	if (taken < receiver->options->most_senders)
		return true;
	if (stranger)
		dismiss(stranger);
	return stranger;
}

static void turn_away(struct visitor *visitor, struct error *reason)
{
	// The socket is new, so this does not wait.
	error_free(link_refuse(&visitor->reception.link, REFUSAL_BUSY, reason));
	log_as_warning(error_wrap(reason, "took no trace from %s", visitor->peer));
	visitor_free(visitor);
}

static void admit(struct receiver *receiver, int fd, const union address *address)
{
	struct visitor *visitor = xcalloc(1, sizeof(*visitor));
	struct error *reason = NULL;

	*visitor = (struct visitor){ .receiver = receiver,
				     .peer = address_text(address, true),
				     .host = address_text(address, false),
				     .came_at = clock_now(CLOCK_MONOTONIC),
				     .fd = fd };
	visitor->reception =
		(struct reception){ receiver->options, receiver->key,  receiver->root,
				    visitor->peer,     .claim = claim, .directory = -1 };
	link_init(&visitor->reception.link, fd, -1);
	pthread_mutex_lock(&receiver->lock);
	if (!find_place(receiver, visitor->came_at))
		reason = error_hint(error_new("the receiver is at its limit of %u senders",
					      receiver->options->most_senders),
				    "give recv a larger --max-senders");
	else if (pthread_create(&visitor->thread, NULL, serve, visitor))
		reason = error_new("the receiver cannot start another thread");
	else
		array_push(&receiver->visitors, visitor);
	pthread_mutex_unlock(&receiver->lock);
	if (reason)
		turn_away(visitor, reason);
}

static void accept_on(struct receiver *receiver, int listener)
{
	union address address = { .v6 = {} };
	int fd = accept4(listener, &address.any, &(socklen_t){ sizeof(address) },
			 SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd >= 0) {
		admit(receiver, fd, &address);
	} else if (errno != EAGAIN && errno != ECONNABORTED) {
		log_as_warning(error_errno("cannot accept a sender"));
		usleep(PAUSE_AFTER_FAILURE_US);
	}
}

static void accept_until_signal(struct receiver *receiver)
{
	size_t count = receiver->listeners.count;
	_cleanup_free_ struct pollfd *fds = xcalloc(count + 2, sizeof(*fds));

	for (size_t i = 0; i < count; i++)
		fds[i] = (struct pollfd){ receiver->listeners.items[i].fd, POLLIN };
	fds[count] = (struct pollfd){ receiver->ended_fd, POLLIN };
	fds[count + 1] = (struct pollfd){ receiver->signal_fd, POLLIN };
	while (!fds[count + 1].revents) {
		if (poll(fds, count + 2, -1) < 0)
			continue;
		if (fds[count].revents)
			join_ended(receiver);
		for (size_t i = 0; i < count; i++) {
			if (fds[i].revents)
				accept_on(receiver, fds[i].fd);
		}
	}
}

// Commands that are running are waited for, unless another signal comes.
static void send_everyone_away(struct receiver *receiver)
{
	struct pollfd fds[] = { { receiver->ended_fd, POLLIN }, { receiver->signal_fd, POLLIN } };
	struct signalfd_siginfo signal;

	listeners_deinit(&receiver->listeners);
	pthread_mutex_lock(&receiver->lock);
	array_for_each(visitor, &receiver->visitors)
		dismiss(*visitor);
	pthread_mutex_unlock(&receiver->lock);

	// timeout(1) sends its signal twice.
	uint64_t impatient_after = clock_now(CLOCK_MONOTONIC) + GRACE;

	while (receiver->visitors.count) {
		poll(fds, ARRAY_SIZE(fds), -1);
		if (read(receiver->signal_fd, &signal, sizeof(signal)) > 0 &&
		    clock_now(CLOCK_MONOTONIC) > impatient_after)
			_exit(128 + (int)signal.ssi_signo);
		join_ended(receiver);
	}
}

static void announce(const struct receiver *receiver, const char *directory)
{
	_cleanup_strings_ struct strings texts = {};
	bool is_open = false;

	array_for_each(listener, &receiver->listeners) {
		array_push(&texts, address_text(&listener->address, true));
		is_open |= !address_is_loopback(&listener->address);
	}

	_cleanup_free_ char *list = text_join(texts.items, texts.count, " and ");

	log_note("listening on %s; traces go to %s", list, directory);
	if (!receiver->options->listen)
		log_detail(
			"these are loopback addresses; for other machines, add --listen=ADDRESS or --listen=all");
	if (is_open && !receiver->key) {
		log_warning(
			"whoever can reach this port can store traces here, and they travel in the clear");
		log_detail("--token-file admits only senders that hold the token, over TLS");
	}
}

static struct error *open_root(struct receiver *receiver, const char *directory)
{
	_cleanup_free_ char *path = directory_trim(directory);
	bool is_new = mkdir(path, 0777) == 0;

	if (is_new || errno == EEXIST)
		receiver->root =
			open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (is_new ? O_NOFOLLOW : 0));
	if (receiver->root < 0 || faccessat(receiver->root, ".", W_OK | X_OK, AT_EACCESS) < 0)
		return error_hint(error_errno("cannot store traces in %s", directory),
				  "give -d a directory that you can write to");
	if (is_new)
		directory_hand_over_one(receiver->root);
	return NULL;
}

// Blocked here, they are in every thread. A write then fails where it would have ended us.
static struct error *take_signals(struct receiver *receiver)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	receiver->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	receiver->ended_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (receiver->signal_fd < 0 || receiver->ended_fd < 0)
		return error_errno("cannot start the receiver");
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &signals, &receiver->first_mask);
	return NULL;
}

static void receiver_deinit(struct receiver *receiver)
{
	array_free(&receiver->visitors);
	listeners_deinit(&receiver->listeners);
	close_pointer(&receiver->root);
	close_pointer(&receiver->signal_fd);
	close_pointer(&receiver->ended_fd);
	if (receiver->key)
		tls_key_free(receiver->key);
}

struct error *receive(const struct net_options *options, const char *directory)
{
	_cleanup_(receiver_deinit) struct receiver receiver = {
		options,
		.root = -1,
		.signal_fd = -1,
		.ended_fd = -1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};

	if (options->token_file)
		TRY(tls_key_load(options->token_file, &receiver.key));
	TRY(listeners_init(&receiver.listeners, options->listen, options->port));
	TRY(open_root(&receiver, directory));
	TRY(take_signals(&receiver));
	allow_many_files();
	announce(&receiver, directory);
	accept_until_signal(&receiver);
	send_everyone_away(&receiver);
	return NULL;
}
