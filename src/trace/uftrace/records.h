// Reading one TID.dat, a window at a time. After damage it goes on at the next likely record.
#pragma once

#include "trace/uftrace/specs.h"
#include "trace/uftrace/tasks.h"

enum { RECORD_BYTES = sizeof(struct uftrace_record), ADDRESS_CACHE_BITS = 12 };
// Well above any that uftrace writes. The window always has this much, and two records.
enum { LONGEST_PAYLOAD = 4 << 10 };

// The addresses of one image at one time. The functions that fork are not kept here.
struct address_cache {
	struct uftrace_image *image;
	uint64_t from, until;
	struct cached_address {
		uint64_t key; // the address, plus one
		uint32_t function;
	} entries[1 << ADDRESS_CACHE_BITS];
};

static inline struct cached_address *address_cache_entry(struct address_cache *cache,
							 uint64_t address)
{
	return &cache->entries[address * 0x9e3779b97f4a7c15 >> (64 - ADDRESS_CACHE_BITS)];
}

// What the readers of all threads share.
struct record_source {
	struct uftrace_directory *directory;
	struct uftrace_tasks *tasks;
	struct uftrace_specs *specs;
	struct address_cache cache;
};

struct record {
	uint64_t time;
	enum uftrace_record_kind kind;
	uint32_t depth;
	uint64_t address; // or an event's id, or a count
	uint32_t function; // of an entry or an exit
	bool has_payload; // that is understood
	struct bytes payload;
	bool follows_damage;
};

struct record_reader {
	struct record_source *source;
	const struct uftrace_task *task;
	int fd; // borrowed
	uint64_t size;
	uint64_t offset; // of `window`'s end
	uint8_t *memory, *mapping;
	bool has_read;
	struct bytes window; // what is left of either. A caller may take whole records from here
	uint64_t time; // of the last record. Raise it for those
	struct uftrace_image *image; // of the last record
	uint64_t image_until;

	uint64_t damaged_bytes, strange_payloads;
	int failure; // an errno value
};

// `fd` is a file of `size` bytes, which is read from `offset` on.
void record_reader_init(struct record_reader *reader, struct record_source *source,
			const struct uftrace_task *task, int fd, uint64_t size, uint64_t offset);
void record_reader_deinit(struct record_reader *reader);

static inline uint64_t record_reader_position(const struct record_reader *reader)
{
	return reader->offset - bytes_left(&reader->window);
}

// Times never go back. The payload lasts until the next call. False at the end.
bool record_reader_next(struct record_reader *reader, struct record *record);

// Finds the functions of the open calls from depth `from` up to `to`, as far as they have exits
// further on. The reader stays where it is. Returns how many bytes it looked at.
uint64_t record_reader_look_ahead(const struct record_reader *reader, uint64_t most_bytes,
				  size_t from, size_t to, uint32_t *functions);

// Records up to this time can be taken from the window with the cache as it is.
uint64_t record_reader_steady_until(const struct record_reader *reader);

static inline struct uftrace_record record_at(const struct uftrace_directory *directory,
					      const uint8_t *bytes)
{
	return (struct uftrace_record){ uftrace_integer(directory, bytes, 8),
					uftrace_integer(directory, bytes + 8, 8) };
}
