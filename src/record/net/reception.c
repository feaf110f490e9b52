#include "record/net/reception.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/statvfs.h>

#include "base/log.h"
#include "record/directory.h"
#include "record/net/names.h"

// Closing a socket with unread bytes resets it, and a refusal might never be read.
#define LINGER (2 * NS_PER_SECOND)

// Senders never get the last hundredth of a disk, or of a large one the last gigabyte.
enum { RESERVED_SHARE = 100, MOST_RESERVED_BYTES = 1 << 30 };

struct error *reception_refuse(struct reception *reception, enum refusal refusal,
			       struct error *reason)
{
	reception->link.refusal = refusal;
	return reason;
}

struct error *reception_cannot_store(struct reception *reception)
{
	return reception_refuse(reception, REFUSAL_FINAL,
				error_errno("the receiver cannot store the trace"));
}

struct error *reception_make_room(struct reception *reception, uint64_t size)
{
	uint64_t most = reception->options->most_bytes;
	struct statvfs disk;

	if (size > subtract_or_zero(most, reception->size))
		return reception_refuse(
			reception, REFUSAL_FINAL,
			error_hint(error_new("the trace is over the receiver's limit of %" PRIu64
					     " bytes",
					     most),
				   "give recv a larger --max-trace-size"));
	if (fstatvfs(reception->root, &disk) == 0 && disk.f_blocks &&
	    disk.f_bavail * disk.f_frsize <
		    size + MIN(disk.f_blocks * disk.f_frsize / RESERVED_SHARE, MOST_RESERVED_BYTES))
		return reception_refuse(reception, REFUSAL_FINAL,
					error_hint(error_new("the receiver's disk is nearly full"),
						   "make room there, or give recv another -d"));
	reception->size += size;
	return NULL;
}

struct error *reception_create_directory(struct reception *reception, const char *wanted)
{
	_cleanup_free_ char *safe = name_make_safe(wanted);

	TRY(reception_make_room(reception, 0));
	reception->name = name_make_directory(reception->root, safe);
	if (reception->name)
		reception->directory = openat(reception->root, reception->name,
					      O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (reception->directory < 0)
		return reception_cannot_store(reception);
	directory_hand_over_one(reception->directory);
	return NULL;
}

void reception_admit(struct reception *reception, uint64_t default_idle_time)
{
	reception->link.deadline = 0;
	reception->link.patience = reception->options->idle_time ?: default_idle_time;
	reception->claim(reception);
}

int reception_open(const struct reception *reception, const char *file, int flags)
{
	int fd = openat(reception->directory, file,
			flags | O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);

	// Only what is certain to be new is given away.
	if (fd >= 0 && (flags & O_EXCL))
		directory_hand_over_one(fd);
	return fd;
}

static struct error *serve(struct reception *reception)
{
	struct link *link = &reception->link;
	struct message head;

	link->deadline = clock_now(CLOCK_MONOTONIC) + PATIENCE;
	link->patience = MIN(reception->options->idle_time ?: PATIENCE, PATIENCE);
	TRY(link_read_head(link, &head));
	reception->speaks_uftrace = head.type == UFTRACE_DIRECTORY;
	if (!reception->speaks_uftrace &&
	    (head.length || (head.type != MESSAGE_GREET && head.type != MESSAGE_GREET_TLS)))
		return link_nonsense();
	if (reception->key && head.type != MESSAGE_GREET_TLS)
		return reception_refuse(
			reception, REFUSAL_FINAL,
			error_hint(error_new("the receiver admits only senders that hold its token"),
				   "give `callsight record` a copy of it with --token-file"));
	if (!reception->key && head.type == MESSAGE_GREET_TLS)
		return reception_refuse(
			reception, REFUSAL_FINAL,
			error_hint(error_new("the receiver has no token"),
				   "give --token-file to both sides, or to neither"));
	if (reception->speaks_uftrace)
		return reception_take_uftrace(reception, head);
	TRY(link_send_empty(link, MESSAGE_PROCEED));
	if (reception->key)
		TRY(link_start_tls(link, reception->key, true));
	return reception_take_trace(reception);
}

static void tell_sender(struct link *link, const struct error *reason)
{
	char unread[16 << 10];

	link->deadline = clock_now(CLOCK_MONOTONIC) + LINGER;

	struct error *err = link_refuse(link, link->refusal, reason);

	while (!err && clock_now(CLOCK_MONOTONIC) < link->deadline)
		err = link_read(link, unread, sizeof(unread));
	error_free(err);
}

void reception_run(struct reception *reception)
{
	reception->directory = -1;

	struct error *err = serve(reception);

	if (reception->is_whole)
		log_note("received %s from %s: %" PRIu64 " bytes", reception->name, reception->peer,
			 reception->size);
	if (!err || reception->is_whole) {
		error_free(err);
		return;
	}
	if (reception->name && !reception->is_removed)
		log_warning("%s from %s is incomplete: %s", reception->name, reception->peer,
			    err->message);
	else
		log_warning("took no trace from %s: %s", reception->peer, err->message);
	for (size_t i = 0; i < err->hint_count; i++)
		log_detail("%s", err->hints[i]);
	if (reception->link.refusal && !reception->speaks_uftrace)
		tell_sender(&reception->link, err);
	error_free(err);
}

void reception_deinit(struct reception *reception)
{
	link_deinit(&reception->link);
	close_pointer(&reception->directory);
	free(reception->name);
}
