#include "record/net/sender_uftrace.h"

#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "record/directory.h"
#include "record/net/dial.h"
#include "record/net/names.h"
#include "trace/uftrace/format.h"
#include "trace/uftrace/writer.h"

// The recorder itself does the sending, so the program may wait for this long.
#define STALL (5 * NS_PER_SECOND)

// Between this and twice as much is kept of what was sent. A socket holds less by default.
enum { TAIL_BYTES = 6 << 20 };

struct uftrace_sender {
	const struct net_options *options;
	const char *trace;
	struct trace *stored; // or NULL
	struct route route;
	struct link link;
	bool is_running; // the program
	struct uftrace_writer *writer;
	struct buffer message;
	struct buffer tail[2]; // the older first; of each piece, its file's name, size and bytes
	bool has_forgotten; // the tail is not everything
	struct error *loss; // of the link
	struct error *failure; // to keep the rest
	char *rest; // its directory, or NULL
};

static void put_number(struct buffer *message, uint32_t number)
{
	buffer_put_bytes(message, &(uint32_t){ htobe32(number) }, sizeof(number));
}

// Whether the name is PREFIX, a number and ".dat".
static bool is_numbered(const char *name, const char *prefix, uint32_t *number)
{
	char *end;

	if (!text_starts_with(name, prefix))
		return false;
	*number = strtoul(name + strlen(prefix), &end, 10);
	return end != name + strlen(prefix) && text_equal(end, ".dat");
}

static struct error *send_piece(struct uftrace_sender *sender, const char *name, const void *bytes,
				size_t size)
{
	struct buffer *message = &sender->message;
	enum message_type type = UFTRACE_FILE;
	uint32_t number;

	// The receiver makes that file itself.
	if (!size || text_equal(name, UFTRACE_OPTIONS_FILE))
		return NULL;
	message_begin(message);
	if (text_equal(name, UFTRACE_INFO_FILE)) {
		type = UFTRACE_INFO;
	} else if (is_numbered(name, "", &number) || is_numbered(name, "perf-cpu", &number)) {
		type = *name == 'p' ? UFTRACE_PERF_DATA : UFTRACE_THREAD_DATA;
		put_number(message, number);
	} else {
		put_number(message, strlen(name));
		buffer_put_text(message, name);
	}
	buffer_put_bytes(message, bytes, size);
	if (type == UFTRACE_INFO)
		uftrace_info_turn(message->items + sizeof(struct message_head));
	return link_send(&sender->link, type, message);
}

static struct error *keep_piece(struct uftrace_sender *sender, const char *name, const void *bytes,
				size_t size)
{
	_cleanup_free_ char *path = xasprintf("%s/%s", sender->rest, name);

	return append_to_file(path, bytes, size) ? NULL : error_errno("cannot write %s", path);
}

static void remember_piece(struct uftrace_sender *sender, const char *name, const void *bytes,
			   size_t size)
{
	struct buffer *tail = sender->tail;

	if (tail[1].count >= TAIL_BYTES) {
		struct buffer oldest = tail[0];

		sender->has_forgotten |= oldest.count;
		tail[0] = tail[1];
		tail[1] = oldest;
		tail[1].count = 0;
	}
	buffer_put_string(&tail[1], name);
	buffer_put_number(&tail[1], size);
	buffer_put_bytes(&tail[1], bytes, size);
}

static struct error *keep_tail(struct uftrace_sender *sender)
{
	TRY(name_make_room_for_rest(sender->trace, &sender->rest));
	for (size_t i = 0; i < ARRAY_SIZE(sender->tail); i++) {
		struct bytes pieces = bytes_over(sender->tail[i].items, sender->tail[i].count);

		while (bytes_left(&pieces)) {
			const char *name = bytes_string(&pieces);
			size_t size = bytes_number(&pieces);

			TRY(keep_piece(sender, name, bytes_take(&pieces, size), size));
		}
	}
	return NULL;
}

// Takes over the error, which may be NULL.
static void note_loss(struct uftrace_sender *sender, struct error *err)
{
	if (!err)
		return;
	sender->loss = err;
	link_deinit(&sender->link);
	if (sender->stored)
		return;
	sender->failure = keep_tail(sender);
	if (sender->is_running && !sender->failure) {
		log_warning("lost the link to %s: %s", sender->route.label, err->message);
		log_detail("the program runs on, and its trace goes to %s", sender->rest);
	}
}

static struct error *append(void *context, const char *name, const void *bytes, size_t size)
{
	struct uftrace_sender *sender = context;

	if (!sender->loss) {
		if (!sender->stored)
			remember_piece(sender, name, bytes, size);
		link_note_movement(&sender->link);
		note_loss(sender, send_piece(sender, name, bytes, size));
	} else if (!sender->failure && sender->rest) {
		sender->failure = keep_piece(sender, name, bytes, size);
	}
	return sender->loss && (sender->failure || !sender->rest) ? error_new("stopped") : NULL;
}

// uftrace's receiver would take a path as it is.
static void send_name(struct uftrace_sender *sender)
{
	_cleanup_free_ char *name = name_make_safe(sender->trace);

	message_begin(&sender->message);
	buffer_put_text(&sender->message, name);
	link_note_movement(&sender->link);
	note_loss(sender, link_send(&sender->link, UFTRACE_DIRECTORY, &sender->message));
}

static void begin(void *context, const struct catalog *catalog, pid_t pid)
{
	struct uftrace_sender *sender = context;

	sender->writer = uftrace_writer_create(catalog, (struct uftrace_output){ append, sender });
	sender->link.patience = STALL;
	sender->is_running = true;
	send_name(sender);
}

static void see(void *context, const struct catalog *catalog, uint32_t stream,
		const struct event *events, size_t count)
{
	uftrace_writer_append(((struct uftrace_sender *)context)->writer, stream, events, count);
}

// The receiver never speaks, so any input is the end of the connection.
static struct error *check_link(struct link *link)
{
	if (!link_has_input(link))
		return NULL;
	return link_read(link, &(char){ 0 }, 1) ?: error_new("the receiver turned us away");
}

static bool tick(void *context, const struct catalog *catalog, uint64_t time)
{
	struct uftrace_sender *sender = context;

	if (!sender->loss)
		note_loss(sender, check_link(&sender->link));
	return true;
}

static void finish(void *context, const struct catalog *catalog)
{
	struct uftrace_sender *sender = context;

	sender->link.patience = PATIENCE;
	sender->is_running = false;
	error_free(uftrace_writer_finish(sender->writer));
	if (log_is_wanted(LOG_MAIN, 1))
		uftrace_writer_tell_losses(sender->writer);
}

struct trace_observer uftrace_sender_observer(struct uftrace_sender *sender)
{
	return (struct trace_observer){ see, sender, .begin = begin, .tick = tick,
					.finish = finish };
}

struct error *uftrace_sender_create(const struct net_options *options, const char *trace,
				    struct uftrace_sender **ret)
{
	struct uftrace_sender *sender = xcalloc(1, sizeof(*sender));

	*sender = (struct uftrace_sender){ options, trace, .link.fd = -1 };

	struct error *err =
		options->stored_trace ? trace_open(options->stored_trace, &sender->stored) : NULL;

	err = err ?: route_init(&sender->route, options);
	if (!err && (err = route_connect(&sender->route, -1, &sender->link)))
		err = error_wrap(err, "cannot send to %s", sender->route.label);
	if (err)
		uftrace_sender_free(sender);
	else
		*ret = sender;
	return err;
}

void uftrace_sender_free(struct uftrace_sender *sender)
{
	// uftrace's receiver exits when a sender leaves without this.
	if (sender->link.fd >= 0)
		error_free(link_send_empty(&sender->link, UFTRACE_END));
	link_deinit(&sender->link);
	route_deinit(&sender->route);
	if (sender->writer)
		uftrace_writer_free(sender->writer);
	trace_close_pointer(&sender->stored);
	buffer_deinit(&sender->message);
	buffer_deinit(&sender->tail[0]);
	buffer_deinit(&sender->tail[1]);
	error_free(sender->loss);
	error_free(sender->failure);
	free(sender->rest);
	free(sender);
}

// A receiver that leaves bytes unread resets the connection, where one that has read all closes it.
static struct error *say_goodbye(struct link *link)
{
	TRY(check_link(link));
	TRY(link_send_empty(link, UFTRACE_END));
	link_note_movement(link);
	TRY(link_wait(link, POLLIN, -1, UINT64_MAX));
	if (recv(link->fd, &(char){ 0 }, 1, 0) < 0)
		return error_new("%s", strerror(errno));
	return link_undelivered_bytes(link) ? error_new("the other side closed the connection") :
					      NULL;
}

struct error *uftrace_sender_finish(struct uftrace_sender *sender)
{
	if (sender->stored) {
		send_name(sender);
		error_free(uftrace_write_trace(sender->stored,
					       (struct uftrace_output){ append, sender }));
		trace_warn_of_gaps(sender->stored);
	}
	if (!sender->loss)
		note_loss(sender, say_goodbye(&sender->link));
	link_deinit(&sender->link);
	if (!sender->loss)
		return NULL;
	if (sender->rest)
		directory_hand_over(sender->rest);

	struct error *err = error_wrap(take_ptr(sender->loss), "%s does not have the whole trace",
				       sender->route.label);

	if (sender->failure)
		return error_hint(err, "the rest is lost: %s", sender->failure->message);
	if (!sender->rest)
		return err;
	return error_hint(err, "%s is kept in %s, which opens as a trace of uftrace's",
			  sender->has_forgotten ? "the rest" : "all of it", sender->rest);
}
