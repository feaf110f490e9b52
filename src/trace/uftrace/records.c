#include "trace/uftrace/records.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/file.h"

enum {
	WINDOW_BYTES = 64 << 10,
	MAPPING_BYTES = 2 << 20,
};

// A pause of more nanoseconds, some 18 minutes, is believed only if the next record agrees.
#define LONG_PAUSE (1ULL << 40)
// Events are timed a little apart from their calls, and so are the returns that -e estimates.
#define MOST_DISORDER (1ULL << 30)

void record_reader_init(struct record_reader *reader, struct record_source *source,
			const struct uftrace_task *task, int fd, uint64_t size, uint64_t offset)
{
	*reader = (struct record_reader){ source, task, fd, size, offset };
	reader->memory = xreallocarray(NULL, MIN(size - offset, WINDOW_BYTES) + 1, 1);
	reader->window = bytes_over(reader->memory, 0);
}

static void unmap(struct record_reader *reader)
{
	if (reader->mapping)
		munmap(take_ptr(reader->mapping), MAPPING_BYTES);
}

void record_reader_deinit(struct record_reader *reader)
{
	unmap(reader);
	free(reader->memory);
}

// Copying a long file would take a third of the time. Populating the pages turns an error in
// reading them into a result, where touching them would give a signal.
static bool map_window(struct record_reader *reader, uint64_t position)
{
	uint64_t start = position / WINDOW_BYTES * WINDOW_BYTES;

	if (!reader->has_read || reader->size - start < MAPPING_BYTES)
		return false;

	uint8_t *mapping =
		mmap(NULL, MAPPING_BYTES, PROT_READ, MAP_PRIVATE, reader->fd, (off_t)start);

	if (mapping == MAP_FAILED)
		return false;
	reader->mapping = mapping;
	if (madvise(mapping, MAPPING_BYTES, MADV_POPULATE_READ) < 0)
		return false;
	reader->window =
		bytes_over(mapping + (position - start), MAPPING_BYTES - (position - start));
	reader->offset = start + MAPPING_BYTES;
	return true;
}

static void fill_window(struct record_reader *reader)
{
	size_t left = bytes_left(&reader->window);

	if (likely(left >= LONGEST_PAYLOAD + 2 * RECORD_BYTES) || reader->offset == reader->size)
		return;

	uint64_t position = record_reader_position(reader);
	size_t size = MIN(WINDOW_BYTES, reader->size - position);

	unmap(reader);
	if (map_window(reader, position))
		return;
	if (!read_all_at(reader->fd, reader->memory, size, position)) {
		reader->failure = errno;
		reader->size = position;
		size = 0;
	}
	reader->has_read = true;
	reader->offset = position + size;
	reader->window = bytes_over(reader->memory, size);
}

// Whether a record that may follow `time`, by no more than `pause`, is so far into the window.
static inline bool is_record(const struct record_reader *reader, size_t at, uint64_t time,
			     uint64_t pause)
{
	if (bytes_left(&reader->window) < at + RECORD_BYTES)
		return false;

	struct uftrace_record raw = record_at(reader->source->directory, reader->window.at + at);

	if ((raw.word & UFTRACE_MARK_MASK) != UFTRACE_MARK || raw.time > INT64_MAX)
		return false;
	if ((raw.word & UFTRACE_KIND_MASK) == UFTRACE_LOST && !raw.time)
		return !(raw.word & UFTRACE_HAS_PAYLOAD) &&
		       raw.word >> UFTRACE_ADDRESS_SHIFT <= INT32_MAX;
	return raw.time + MOST_DISORDER >= time && subtract_or_zero(raw.time, time) <= pause;
}

static bool starts_with_record(const struct record_reader *reader)
{
	if (likely(is_record(reader, 0, reader->time, LONG_PAUSE)))
		return true;
	if (!is_record(reader, 0, reader->time, INT64_MAX))
		return false;

	struct uftrace_record raw = record_at(reader->source->directory, reader->window.at);

	if (bytes_left(&reader->window) < 2 * RECORD_BYTES)
		return true;
	for (size_t at = RECORD_BYTES; at <= RECORD_BYTES + LONGEST_PAYLOAD; at += 8) {
		if (is_record(reader, at, raw.time, raw.time - reader->time))
			return true;
		if (!(raw.word & UFTRACE_HAS_PAYLOAD))
			return is_record(reader, at, raw.time, INT64_MAX);
		if (bytes_left(&reader->window) < at + RECORD_BYTES)
			return true;
	}
	return false;
}

// Stray bytes pass for a record too easily to allow them a long pause. Returns how many it passed.
static uint64_t seek_record(struct record_reader *reader)
{
	uint64_t start = record_reader_position(reader);
	uint64_t time = reader->time ?: reader->task->start;

	while (bytes_left(&reader->window) &&
	       !is_record(reader, 0, time, time ? LONG_PAUSE : INT64_MAX)) {
		reader->window.at += MIN(bytes_left(&reader->window), 8);
		fill_window(reader);
	}
	return record_reader_position(reader) - start;
}

static void follow_image(struct record_reader *reader)
{
	struct address_cache *cache = &reader->source->cache;

	if (unlikely(reader->time >= reader->image_until))
		reader->image = uftrace_image_at(reader->source->tasks, reader->task, reader->time,
						 &reader->image_until);
	if (likely(cache->image == reader->image && reader->time >= cache->from &&
		   reader->time < cache->until))
		return;

	uint64_t until = uftrace_image_next_library(reader->image, reader->time);

	if (cache->image != reader->image || cache->until != until)
		memset(cache->entries, 0, sizeof(cache->entries));
	cache->image = reader->image;
	cache->from = reader->time;
	cache->until = until;
}

uint64_t record_reader_steady_until(const struct record_reader *reader)
{
	const struct address_cache *cache = &reader->source->cache;

	if (!reader->image || cache->image != reader->image || reader->time < cache->from)
		return 0;
	return MIN(MIN(reader->image_until, cache->until) - 1,
		   MIN(reader->time + LONG_PAUSE, INT64_MAX));
}

static uint32_t resolve(struct record_reader *reader, uint64_t address)
{
	struct record_source *source = reader->source;
	struct cached_address *entry = address_cache_entry(&source->cache, address);

	if (likely(entry->key == address + 1))
		return entry->function;

	uint32_t function = uftrace_resolve(source->tasks, reader->image, address, reader->time);

	if (source->tasks->modules->origins.items[function].conduct != UFTRACE_FORKS)
		*entry = (struct cached_address){ address + 1, function };
	return function;
}

// SIZE_MAX if it is not known, or longer than what is there.
static size_t measure_payload(struct record_reader *reader, const struct record *record)
{
	const struct uftrace_directory *directory = reader->source->directory;
	size_t room = MIN(bytes_left(&reader->window), LONGEST_PAYLOAD);

	if (record->kind == UFTRACE_EVENT) {
		size_t size = room < 2 ? SIZE_MAX :
					 2 + uftrace_integer(directory, reader->window.at, 2);

		return size <= room ? size : SIZE_MAX;
	}

	return payload_size(directory,
			    uftrace_layout(reader->source->specs, record->function,
					   record->kind == UFTRACE_EXIT),
			    reader->window.at, room);
}

// A layout is trusted only if the next record is where it says.
static void take_payload(struct record_reader *reader, struct record *record)
{
	size_t size = measure_payload(reader, record), left = bytes_left(&reader->window);
	size_t padded = uftrace_padded(size, 8);

	if (likely(size != SIZE_MAX && (left < padded + RECORD_BYTES ||
					is_record(reader, padded, reader->time, INT64_MAX)))) {
		record->payload = bytes_over(reader->window.at, size);
		record->has_payload = true;
		reader->window.at += MIN(padded, left);
		return;
	}
	reader->strange_payloads++;
	if (seek_record(reader) > LONGEST_PAYLOAD)
		reader->damaged_bytes += LONGEST_PAYLOAD;
}

bool record_reader_next(struct record_reader *reader, struct record *record)
{
	fill_window(reader);
	record->follows_damage = !starts_with_record(reader);
	if (unlikely(record->follows_damage)) {
		size_t step = MIN(bytes_left(&reader->window), 8);

		reader->window.at += step;
		reader->damaged_bytes += step + seek_record(reader);
		if (!bytes_left(&reader->window))
			return false;
	}

	struct uftrace_record raw = record_at(reader->source->directory, reader->window.at);

	reader->window.at += RECORD_BYTES;
	record->time = reader->time = MAX(reader->time, raw.time ?: reader->task->start);
	record->kind = raw.word & UFTRACE_KIND_MASK;
	record->depth = (raw.word >> UFTRACE_DEPTH_SHIFT) % UFTRACE_DEPTHS;
	record->address = raw.word >> UFTRACE_ADDRESS_SHIFT;
	record->has_payload = false;
	follow_image(reader);
	record->function = record->kind <= UFTRACE_EXIT ? resolve(reader, record->address) : 0;
	if ((raw.word & UFTRACE_HAS_PAYLOAD) && record->kind != UFTRACE_LOST)
		take_payload(reader, record);
	return true;
}

// Passes over the plain records of calls that are at least so deep.
static void skip_deeper(struct record_reader *reader, size_t depth)
{
	const uint8_t *at = reader->window.at;

	for (; reader->window.end - at >= RECORD_BYTES; at += RECORD_BYTES) {
		uint64_t word = record_at(reader->source->directory, at).word;

		if ((word & (UFTRACE_MARK_MASK | UFTRACE_HAS_PAYLOAD)) != UFTRACE_MARK ||
		    (word >> UFTRACE_DEPTH_SHIFT) % UFTRACE_DEPTHS < depth)
			break;
	}
	if (at - reader->window.at > RECORD_BYTES)
		reader->window.at = at - RECORD_BYTES;
}

uint64_t record_reader_look_ahead(const struct record_reader *reader, uint64_t most_bytes,
				  size_t from, size_t to, uint32_t *functions)
{
	_cleanup_(record_reader_deinit) struct record_reader ahead;
	uint64_t start = record_reader_position(reader);
	struct record record;

	record_reader_init(&ahead, reader->source, reader->task, reader->fd,
			   MIN(reader->size, start + most_bytes), start);
	ahead.time = reader->time;
	while (to > from && record_reader_next(&ahead, &record) && ahead.image == reader->image) {
		if (record.kind == UFTRACE_EXIT && record.depth < to && record.depth >= from)
			functions[record.depth] = record.function;
		if (record.kind <= UFTRACE_EXIT)
			to = MIN(to, record.depth);
		skip_deeper(&ahead, to);
	}
	return record_reader_position(&ahead) - start;
}
