// A message is a run of strings, each with a letter that says what it is. The sender of orders then
// shuts its side, and reads the answer to its end.
#include "record/agent.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/units.h"
#include "record/local_socket.h"

#define DIRECTORY "/tmp/uftrace"
#define GREETING "callsight agent 1"

enum { LONGEST_MESSAGE = 1 << 20 };
// The recorder keeps the program waiting while it reads, so it has little patience.
enum { RECORDER_PATIENCE_MS = 250, SENDER_PATIENCE_MS = 30000 };

// Those of rules are their options' own.
enum { TAG_GLOB = 'g', TAG_DEPTH = 'D', TAG_THRESHOLD = 't', TAG_OFF = 'o' };
enum { TAG_DONE = '.', TAG_ERROR = 'e', TAG_HINT = 'h', TAG_WARNING = 'w' };

static void put_tagged(struct buffer *message, char tag, const char *text)
{
	array_push(message, tag);
	buffer_put_string(message, text);
}

static void put_number(struct buffer *message, char tag, uint64_t number)
{
	_cleanup_free_ char *text = xasprintf("%" PRIu64, number);

	put_tagged(message, tag, text);
}

static void set_patience(int fd, unsigned milliseconds)
{
	struct timeval time = { milliseconds / 1000, milliseconds % 1000 * 1000L };

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &time, sizeof(time));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &time, sizeof(time));
}

static struct sockaddr_un address_of(pid_t program, const char *suffix)
{
	struct sockaddr_un address = { AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), DIRECTORY "/%d.socket%s", program,
		 suffix);
	return address;
}

// All users share the directory, as they do /tmp.
struct error *agent_prepare(void)
{
	mode_t mask = umask(0);
	struct stat status;

	mkdir(DIRECTORY, 01777);
	umask(mask);
	if (lstat(DIRECTORY, &status) < 0 || access(DIRECTORY, W_OK | X_OK) < 0)
		return error_hint(error_errno("-g: cannot put a socket in " DIRECTORY),
				  "remove it, or have its owner run: chmod 1777 " DIRECTORY);
	if (!S_ISDIR(status.st_mode))
		return error_hint(error_new("-g: " DIRECTORY " is not a directory"), "remove it");
	return NULL;
}

// The socket gets its name once it listens, since scripts connect as soon as they see that.
struct error *agent_listen(struct agent *agent, pid_t program)
{
	struct sockaddr_un early = address_of(program, ".new"), final = address_of(program, "");
	_cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	unlink(early.sun_path);

	mode_t mask = umask(0177);
	bool bound = fd >= 0 && bind(fd, (struct sockaddr *)&early, sizeof(early)) == 0;

	umask(mask);
	if (!bound || listen(fd, SOMAXCONN) < 0 || rename(early.sun_path, final.sun_path) < 0) {
		struct error *err = error_errno("-g: cannot listen at %s", final.sun_path);

		unlink(early.sun_path);
		return error_hint(err, "the program is recorded, but -p will not reach it");
	}
	*agent = (struct agent){ fd, xstrdup(final.sun_path) };
	fd = -1;
	return NULL;
}

void agent_deinit(struct agent *agent)
{
	if (!agent->path)
		return;
	unlink(agent->path);
	close(agent->listener);
	free(take_ptr(agent->path));
}

// The rules borrow the message.
static struct error *parse_orders(struct bytes message, struct orders *orders)
{
	struct filter_options *filters = &orders->filters;

	if (strcmp(bytes_string(&message), GREETING) != 0)
		return error_new("the agent belongs to another release of callsight");
	while (bytes_left(&message)) {
		const char *word = bytes_string(&message);
		uint64_t number = 0;

		if (*word && strchr("FNCHT", *word)) {
			array_push(&filters->rules, (struct rule_text){ *word, word + 1 });
			continue;
		}
		if (!*word)
			return error_new("the orders are cut short");
		TRY(parse_number(word + 1, 0, *word == TAG_DEPTH ? INT32_MAX : UINT64_MAX,
				 &number));
		if (*word == TAG_GLOB) {
			filters->match = number ? MATCH_GLOB : MATCH_REGEX;
		} else if (*word == TAG_DEPTH) {
			filters->depth = number;
		} else if (*word == TAG_THRESHOLD) {
			filters->threshold = number;
			orders->sets_threshold = true;
		} else if (*word == TAG_OFF) {
			filters->start_off = number;
			orders->sets_trace = true;
		} else {
			return error_new("the agent knows no order '%c'", *word);
		}
	}
	return NULL;
}

static void answer(int fd, order_taker *take, void *context)
{
	_cleanup_buffer_ struct buffer message = {}, reply = {};
	_cleanup_strings_ struct strings warnings = {};
	struct orders orders = {};

	set_patience(fd, RECORDER_PATIENCE_MS);
	if (!peer_may_give_orders(fd) || !read_descriptor(fd, LONGEST_MESSAGE, &message))
		return;

	struct error *err = parse_orders(bytes_over(message.items, message.count), &orders) ?:
				    take(context, &orders, &warnings);

	array_for_each(warning, &warnings)
		put_tagged(&reply, TAG_WARNING, *warning);
	put_tagged(&reply, err ? TAG_ERROR : TAG_DONE, err ? err->message : "");
	for (size_t i = 0; err && i < err->hint_count; i++)
		put_tagged(&reply, TAG_HINT, err->hints[i]);
	send_all(fd, &reply);
	error_free(err);
	array_free(&orders.filters.rules);
}

void agent_serve(struct agent *agent, order_taker *take, void *context)
{
	// A few at a time, so that the recording goes on.
	for (int i = 0; agent->path && i < 4; i++) {
		_cleanup_close_ int fd = accept4(agent->listener, NULL, NULL, SOCK_CLOEXEC);

		if (fd < 0)
			return;
		answer(fd, take, context);
	}
}

static void write_orders(const struct orders *orders, struct buffer *message)
{
	const struct filter_options *filters = &orders->filters;

	buffer_put_string(message, GREETING);
	put_number(message, TAG_GLOB, filters->match == MATCH_GLOB);
	put_number(message, TAG_DEPTH, filters->depth);
	if (orders->sets_threshold)
		put_number(message, TAG_THRESHOLD, filters->threshold);
	if (orders->sets_trace)
		put_number(message, TAG_OFF, filters->start_off);
	array_for_each(rule, &filters->rules)
		put_tagged(message, rule->option, rule->text);
}

static struct error *read_answer(struct bytes reply, pid_t program)
{
	struct error *err = NULL;

	while (bytes_left(&reply) && !reply.failed) {
		const char *word = bytes_string(&reply);

		if (*word == TAG_DONE && !err)
			return NULL;
		if (*word == TAG_WARNING)
			log_warning("%s", word + 1);
		else if (*word == TAG_ERROR && !err)
			err = error_new("%s", word + 1);
		else if (*word == TAG_HINT && err)
			err = error_hint(err, "%s", word + 1);
	}
	return err   ?:
		       error_hint(error_new("the agent of process %d gave no answer", program),
				  "its recording may have ended, or be that of another tracer");
}

struct error *agent_send(pid_t program, const struct orders *orders)
{
	struct sockaddr_un address = address_of(program, "");
	_cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	_cleanup_buffer_ struct buffer message = {};

	set_patience(fd, SENDER_PATIENCE_MS);
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0) {
		bool is_foreign = errno == EACCES;

		return error_hint(error_errno("cannot reach an agent at %s", address.sun_path),
				  "%s",
				  is_foreign ?
					  "only the user who started the recording can change it" :
					  "record with -g, and give -p the pid of the program");
	}
	if (!peer_takes_our_orders(fd))
		return error_hint(error_new("%s is another user's", address.sun_path),
				  "only the user who started the recording can change it");
	write_orders(orders, &message);
	if (!send_all(fd, &message) || !read_descriptor(fd, LONGEST_MESSAGE, &message))
		message.count = 0;
	return read_answer(bytes_over(message.items, message.count), program);
}
