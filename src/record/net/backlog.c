#include "record/net/backlog.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "record/directory.h"
#include "record/net/names.h"
#include "trace/home.h"

enum { META_RESERVE = 8 << 10 };

// The file UNSENT_FILE. A reader of the trace takes the first field from it.
struct saved_ticket {
	struct file_sizes start;
	struct ticket ticket;
};

// These are small, and what is left behind needs all of them.
static bool is_kept_whole(enum file file)
{
	return file == FILE_META || file == FILE_TASKS;
}

void backlog_init(struct backlog *backlog)
{
	*backlog = (struct backlog){ .ticket_fd = -1 };
	for (size_t i = 0; i < FILE_COUNT; i++)
		backlog->files[i] = (struct backlog_file){ .fd = -1, .is_in_memory = true };
}

static void close_files(struct backlog *backlog)
{
	for (size_t i = 0; i < FILE_COUNT; i++) {
		close_pointer(&backlog->files[i].fd);
		backlog->files[i].fd = -1;
	}
	close_pointer(&backlog->ticket_fd);
	backlog->ticket_fd = -1;
	free(take_ptr(backlog->path));
}

void backlog_deinit(struct backlog *backlog)
{
	close_files(backlog);
	trace_close_pointer(&backlog->stored);
	for (size_t i = 0; i < FILE_COUNT; i++)
		buffer_deinit(&backlog->files[i].memory);
}

static struct error *load_ticket(struct backlog *backlog)
{
	struct saved_ticket saved;
	bool is_sound = read_all_at(backlog->ticket_fd, &saved, sizeof(saved), 0) &&
			memchr(saved.ticket.name, 0, sizeof(saved.ticket.name));

	for (size_t i = 0; is_sound && i < FILE_COUNT; i++)
		is_sound = saved.start.of[i] <= backlog->end.of[i];
	if (!is_sound)
		return error_hint(error_new("%s is damaged, so it cannot complete a trace",
					    backlog->path),
				  "the calls that it holds can still be read, with -d");
	backlog->ticket = saved.ticket;
	backlog->start = saved.start;
	return NULL;
}

struct error *backlog_open(struct backlog *backlog, const char *path)
{
	_cleanup_close_ int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (is_uftrace_directory(path))
		return error_hint(error_new("%s is in uftrace's format", path),
				  "add --protocol=uftrace");
	if (directory < 0 || !is_trace(path))
		return error_hint(directory < 0 ? error_errno("cannot open the trace %s", path) :
						  error_new("%s is not a trace", path),
				  "give --send a directory that `callsight record` wrote");
	backlog->path = xstrdup(path);
	backlog->ticket_fd = open_regular_file(directory, UNSENT_FILE);
	if (backlog->ticket_fd < 0 && errno != ENOENT)
		return error_errno("cannot open %s/" UNSENT_FILE, path);
	TRY(trace_open(path, &backlog->stored));
	if (backlog->stored->is_live ||
	    (flock(backlog->ticket_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK))
		return error_hint(error_new("%s is in use by a recorder or a sender", path),
				  "wait for that to end");
	for (size_t i = 0; i < FILE_COUNT; i++) {
		struct backlog_file *file = &backlog->files[i];
		struct stat status = {};

		file->is_in_memory = false;
		file->fd = open_regular_file(directory, trace_file_name(i));
		if (file->fd < 0 && errno == ENOENT && (i == FILE_INDEX || i == FILE_TASKS))
			continue;
		if (file->fd < 0 || fstat(file->fd, &status) < 0)
			return error_errno("cannot open %s/%s", path, trace_file_name(i));
		backlog->end.of[i] = status.st_size;
	}
	// A trace that was made with --max-size has its events in several files.
	backlog->end.of[FILE_EVENTS] = backlog->stored->events_size;
	return backlog->ticket_fd >= 0 ? load_ticket(backlog) : NULL;
}

static bool write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
	return lseek(fd, (off_t)offset, SEEK_SET) >= 0 && write_all(fd, bytes, size);
}

// Leaves no part of a section behind after a failure, as that would look like damage.
static bool extend_file(struct backlog_file *file, const void *bytes, size_t size)
{
	if (write_at(file->fd, bytes, size, file->on_disk)) {
		file->on_disk += size;
		return true;
	}

	int cause = errno;

	if (ftruncate(file->fd, (off_t)file->on_disk) == 0)
		errno = cause;
	return false;
}

// Writes what is only in memory so far.
static bool mirror(struct backlog *backlog, enum file which)
{
	struct backlog_file *file = &backlog->files[which];
	size_t size = backlog->end.of[which] - file->on_disk;

	if (!size)
		return true;
	if (!extend_file(file, file->memory.items + (file->on_disk - file->memory_start), size))
		return false;
	// Room to say that the disk is full.
	if (which == FILE_META)
		fallocate(file->fd, FALLOC_FL_KEEP_SIZE, (off_t)file->on_disk, META_RESERVE);
	return true;
}

bool backlog_append(struct backlog *backlog, enum file which, const void *bytes, size_t size)
{
	struct backlog_file *file = &backlog->files[which];

	if (file->is_in_memory)
		buffer_put_bytes(&file->memory, bytes, size);
	else if (!extend_file(file, bytes, size))
		return false;
	backlog->end.of[which] += size;
	// If this fails, the next try makes up for it.
	if (file->is_in_memory && file->fd >= 0)
		mirror(backlog, which);
	return true;
}

bool backlog_read(const struct backlog *backlog, enum file which, uint64_t offset, void *bytes,
		  size_t size)
{
	const struct backlog_file *file = &backlog->files[which];

	if (backlog->stored && which == FILE_EVENTS)
		return trace_read_events(backlog->stored, bytes, size, offset);
	if (!file->is_in_memory)
		return read_all_at(file->fd, bytes, size, offset);
	memcpy(bytes, file->memory.items + (offset - file->memory_start), size);
	return true;
}

static bool save_ticket(const struct backlog *backlog)
{
	struct saved_ticket saved = { backlog->start, backlog->ticket };

	return write_at(backlog->ticket_fd, &saved, sizeof(saved), 0);
}

void backlog_set_ticket(struct backlog *backlog, const struct ticket *ticket)
{
	backlog->ticket = *ticket;
	if (backlog->path && !backlog->stored)
		save_ticket(backlog);
}

static void drop_front(struct backlog_file *file, uint64_t start)
{
	size_t unused = start - file->memory_start;

	if (!file->is_in_memory) {
		// Where the file system has no holes, the room comes back with the directory.
		if (start)
			fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
				  (off_t)start);
	} else if (unused && unused >= file->memory.count - unused) {
		file->memory.count -= unused;
		memmove(file->memory.items, file->memory.items + unused, file->memory.count);
		file->memory_start = start;
	}
}

void backlog_release(struct backlog *backlog, const struct file_sizes *stored)
{
	if (backlog->stored)
		return;
	for (size_t i = 0; i < FILE_COUNT; i++)
		backlog->start.of[i] = is_kept_whole(i) ? 0 : stored->of[i];
	if (backlog->path && !save_ticket(backlog))
		return;
	for (size_t i = 0; i < FILE_COUNT; i++)
		drop_front(&backlog->files[i], backlog->start.of[i]);
	if (!backlog->path || !file_sizes_equal(stored, &backlog->end))
		return;
	error_free(backlog_remove(backlog));
	for (size_t i = 0; i < FILE_COUNT; i++) {
		backlog->files[i].is_in_memory = true;
		backlog->files[i].memory_start = backlog->start.of[i];
	}
}

static int create_in(const char *directory, const char *name)
{
	_cleanup_free_ char *path = xasprintf("%s/%s", directory, name);

	return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static bool fill_directory(struct backlog *backlog)
{
	for (size_t i = 0; i < FILE_COUNT; i++) {
		struct backlog_file *file = &backlog->files[i];

		file->fd = create_in(backlog->path, trace_file_name(i));
		file->on_disk = backlog->start.of[i];
		if (file->fd < 0 || ftruncate(file->fd, (off_t)file->on_disk) < 0 ||
		    !mirror(backlog, i))
			return false;
	}
	backlog->ticket_fd = create_in(backlog->path, UNSENT_FILE);
	if (backlog->ticket_fd < 0 || !save_ticket(backlog))
		return false;
	flock(backlog->ticket_fd, LOCK_EX | LOCK_NB);
	trace_mark_live(backlog->files[FILE_EVENTS].fd);
	return true;
}

// directory_remove() would not take it for a trace.
static void discard_directory(struct backlog *backlog)
{
	directory_remove_files(AT_FDCWD, backlog->path);
	close_files(backlog);
}

struct error *backlog_spill(struct backlog *backlog, const char *trace)
{
	if (backlog->stored)
		return NULL;
	if (backlog->path)
		return mirror(backlog, FILE_META) && mirror(backlog, FILE_TASKS) ?
			       NULL :
			       error_errno("cannot write to %s", backlog->path);
	TRY(name_make_room_for_rest(trace, &backlog->path));
	if (!fill_directory(backlog)) {
		struct error *err = error_errno("cannot write to %s", backlog->path);

		discard_directory(backlog);
		return err;
	}
	directory_hand_over(backlog->path);
	for (size_t i = 0; i < FILE_COUNT; i++) {
		backlog->files[i].is_in_memory = is_kept_whole(i);
		if (!is_kept_whole(i))
			buffer_deinit(&backlog->files[i].memory);
	}
	return NULL;
}

struct error *backlog_remove(struct backlog *backlog)
{
	struct error *err = backlog->ticket_fd >= 0 ? directory_remove(backlog->path) : NULL;

	close_files(backlog);
	return err;
}
