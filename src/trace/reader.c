#include "trace/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "trace/enclosing.h"
#include "trace/home.h"
#include "trace/parts.h"
#include "trace/uftrace/format.h"
#include "trace/uftrace/reader.h"

static int open_in(const char *directory, const char *name)
{
	_cleanup_free_ char *path = xasprintf("%s/%s", directory, name);

	return open_regular_file(AT_FDCWD, path);
}

static bool starts_with_magic(const char *directory, const char *name, const char magic[8])
{
	_cleanup_close_ int fd = open_in(directory, name);
	char start[8];

	return fd >= 0 && read_all_at(fd, start, sizeof(start), 0) && !memcmp(start, magic, 8);
}

bool is_trace(const char *path)
{
	return starts_with_magic(path, META_FILE, TRACE_MAGIC);
}

bool is_uftrace_directory(const char *path)
{
	return starts_with_magic(path, UFTRACE_INFO_FILE, UFTRACE_MAGIC);
}

static void read_meta_sections(struct trace *trace, const uint8_t *at, const uint8_t *end)
{
	trace->meta_size += end - at;

	// Every id takes at least this many bytes to define.
	size_t most_ids = trace->meta_size / 5 + 1;
	uint64_t effort = (uint64_t)(end - at) * SEARCH_EFFORT;

	while (at < end) {
		struct section_header header = {};

		if (trace->is_live && section_is_cut_short(at, end - at)) {
			trace->meta_size -= end - at;
			return;
		}
		if (!section_is_intact(at, end - at, &header)) {
			const uint8_t *next = section_search(at + 1, end - at - 1);

			if (header.length < end - at)
				effort = subtract_or_zero(effort, header.length);
			next = next && effort ? next : end;
			trace->damaged_meta_bytes += next - at;
			at = next;
			continue;
		}

		struct bytes payload = bytes_over(at + sizeof(header), header.length);

		if (header.type == SECTION_SUMMARY) {
			trace->summary.count = 0;
			buffer_put_bytes(&trace->summary, payload.at, header.length);
		}
		if (!catalog_read_section(&trace->catalog, header.type, &payload, most_ids))
			trace->damaged_meta_bytes += sizeof(header) + header.length;
		at += sizeof(header) + header.length;
	}
}

static struct error *explain_missing_meta(const char *path)
{
	int cause = errno;
	struct stat status;

	if (stat(path, &status) < 0)
		return error_hint(error_errno("cannot open the trace %s", path),
				  "make one with `callsight record PROGRAM`, or name one with -d");
	if (cause == EACCES)
		return error_hint(error_new("cannot open the trace %s: %s", path, strerror(cause)),
				  "a trace is private to the user who recorded it");
	return error_hint(
		error_hint(error_new("%s is not a trace", path),
			   "give -d a directory that `callsight record` wrote"),
		"with --ring it is one when the program ends, and snapshots are inside it");
}

// `fd` is -1 if the file could not be opened.
static struct error *read_meta(struct trace *trace, int fd)
{
	_cleanup_buffer_ struct buffer meta = {};
	struct file_header header = {};
	struct stat status = {};

	if (fd < 0)
		return explain_missing_meta(trace->path);
	if (fstat(fd, &status) == 0 && status.st_size > MAX_META_BYTES)
		return error_new("%s/" META_FILE " is larger than the limit of %d MB", trace->path,
				 MAX_META_BYTES >> 20);
	if (!read_descriptor(fd, MAX_META_BYTES, &meta))
		return error_errno("cannot read %s/" META_FILE, trace->path);
	if (meta.count >= sizeof(header))
		memcpy(&header, meta.items, sizeof(header));

	bool has_header = memcmp(header.magic, TRACE_MAGIC, 8) == 0 && header.version;

	if (has_header && header.version != TRACE_VERSION)
		return error_hint(error_new("%s has trace format version %" PRIu32
					    ", and this release reads version %d",
					    trace->path, header.version, TRACE_VERSION),
				  "open it with a newer callsight");
	trace->meta_inode = status.st_ino;
	trace->meta_size = has_header * sizeof(header);
	read_meta_sections(trace, meta.items + has_header * sizeof(header),
			   meta.items + meta.count);
	if (!has_header && trace->damaged_meta_bytes == meta.count)
		return error_hint(error_new("%s is not a trace, or all of its file '" META_FILE
					    "' is damaged",
					    trace->path),
				  "give -d a directory that `callsight record` wrote");
	return NULL;
}

bool trace_read_events(const struct trace *trace, void *bytes, size_t size, uint64_t offset)
{
	return trace->parts.count ? parts_read(trace, bytes, size, offset) :
				    read_all_at(trace->events_fd, bytes, size, offset);
}

// This comes before the names are read, since a recorder writes those before the events.
static bool measure_events(struct trace *trace)
{
	struct stat status;

	if (trace->events_fd < 0)
		return false;
	trace->is_live = trace_is_marked_live(trace->events_fd);
	if (fstat(trace->events_fd, &status) < 0)
		return false;
	trace->events_size = status.st_size;
	if (!status.st_size)
		parts_open(trace);
	return true;
}

// In the rest of a trace that a receiver did not get, the files start with holes.
static uint64_t find_delivered_bytes(const struct trace *trace)
{
	_cleanup_close_ int fd = open_in(trace->path, UNSENT_FILE);
	uint64_t holes[FILE_COUNT];

	return fd >= 0 && read_all_at(fd, holes, sizeof(holes), 0) ?
		       MIN(holes[FILE_EVENTS], trace->events_size) :
		       0;
}

static struct error *open_events(struct trace *trace, int failure)
{
	errno = failure;
	if (failure)
		return error_hint(error_errno("cannot open %s/" EVENTS_FILE, trace->path),
				  "a trace is the whole directory: copy all of it");
	trace->delivered_bytes = find_delivered_bytes(trace);
	trace_find_chunks(trace);
	enclosing_calls_find(trace);
	return NULL;
}

// With --keep-pid, the shell goes on when the program ends, a moment before the recorder does.
static void wait_for_recorder(const char *path)
{
	_cleanup_close_ int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (int tries = 0;
	     tries < 200 && fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
	     tries++)
		usleep(10000);
}

static struct error *open_own_files(struct trace *trace)
{
	wait_for_recorder(trace->path);
	trace->index_fd = open_in(trace->path, INDEX_FILE);
	trace->events_fd = open_in(trace->path, EVENTS_FILE);

	int failure = measure_events(trace) ? 0 : errno;
	_cleanup_close_ int meta = open_in(trace->path, META_FILE);

	return read_meta(trace, meta) ?: open_events(trace, failure);
}

static struct error *open_uftrace_data(struct trace *trace, bool needs_values)
{
	int fds[FILE_COUNT];
	struct error *err = uftrace_import_to_scratch(trace->path, needs_values, fds);
	_cleanup_close_ int meta = fds[FILE_META];

	trace->events_fd = fds[FILE_EVENTS];
	trace->index_fd = fds[FILE_INDEX];
	TRY(err);

	int failure = measure_events(trace) ? 0 : errno;

	return read_meta(trace, meta) ?: open_events(trace, failure);
}

struct trace *trace_create_empty(const char *path)
{
	struct trace *trace = xcalloc(1, sizeof(*trace));

	*trace = (struct trace){ xstrdup(path), .origin = UINT64_MAX, .events_fd = -1,
				 .index_fd = -1 };
	catalog_init(&trace->catalog);
	return trace;
}

// The recorder's counts even if a filter left that call out, but not once the start is dropped.
// uftrace counts from any event.
static void find_origin(struct trace *trace, bool is_uftraces)
{
	uint64_t first_call = catalog_text(&trace->catalog, "horizon") ?
				      0 :
				      catalog_number(&trace->catalog, "origin");

	trace->earliest = first_call ?: UINT64_MAX;
	for (size_t i = 0; i < trace->catalog.streams.count; i++) {
		if (trace->extents[i].chunks)
			trace->earliest = MIN(trace->earliest, trace->extents[i].first_time);
	}
	trace->origin = first_call && !is_uftraces ? first_call : trace->earliest;
}

struct error *trace_open_for(const char *path, bool needs_values, struct trace **ret)
{
	_cleanup_trace_ struct trace *trace = trace_create_empty(path);
	bool is_uftraces = holds_uftrace_data(path);
	struct error *err = is_uftraces ? open_uftrace_data(trace, needs_values) :
					  open_own_files(trace);

	if (err)
		return error_as(ERROR_NO_DATA, err);
	find_origin(trace, is_uftraces);
	log_debug(LOG_SESSION, 1, "%s: %zu streams, %zu functions, %" PRIu64 " chunks", path,
		  trace->catalog.streams.count, trace->catalog.functions.count - 1,
		  trace->chunk_count);
	*ret = take_ptr(trace);
	return NULL;
}

struct error *trace_open(const char *path, struct trace **ret)
{
	return trace_open_for(path, true, ret);
}

// A recorder with bounds replaces the file now and then. Ids stay what they were.
struct error *trace_refresh(struct trace *trace)
{
	_cleanup_buffer_ struct buffer more = {};
	struct stat status;

	measure_events(trace);

	_cleanup_close_ int fd = open_in(trace->path, META_FILE);

	if (fd < 0 || fstat(fd, &status) < 0)
		return error_errno("cannot read %s/" META_FILE, trace->path);
	if (status.st_ino == trace->meta_inode) {
		if (lseek(fd, (off_t)trace->meta_size, SEEK_SET) < 0 ||
		    !read_descriptor(fd, MAX_META_BYTES, &more))
			return error_errno("cannot read %s/" META_FILE, trace->path);
		read_meta_sections(trace, more.items, more.items + more.count);
		return NULL;
	}

	struct catalog old = trace->catalog;

	catalog_init(&trace->catalog);

	struct error *err = trace->parts.count ? read_meta(trace, fd) : NULL;

	if (!err && (trace->catalog.functions.count < old.functions.count ||
		     trace->catalog.modules.count < old.modules.count ||
		     trace->catalog.streams.count < old.streams.count))
		err = error_new("another recording has taken the place of %s", trace->path);
	catalog_deinit(err ? &trace->catalog : &old);
	trace->catalog = err ? old : trace->catalog;
	return err;
}

void trace_close(struct trace *trace)
{
	parts_deinit(trace);
	enclosing_calls_deinit(trace);
	buffer_deinit(&trace->summary);
	close_pointer(&trace->events_fd);
	close_pointer(&trace->index_fd);
	catalog_deinit(&trace->catalog);
	array_free(&trace->recovered);
	map_deinit(&trace->damaged_offsets);
	free(trace->extents);
	free(trace->path);
	free(trace);
}
