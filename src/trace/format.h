// The trace on disk. docs/trace-format.md describes it in full. Everything is little-endian.
#pragma once

#include "base/bytes.h"

#define META_FILE "meta"
#define EVENTS_FILE "events"
#define INDEX_FILE "index"
#define TASKS_FILE "task.txt"
#define MESSAGES_FILE "extern.dat"
// A number follows these.
#define PART_PREFIX "events."
#define SNAPSHOT_PREFIX "snapshot."
// Only in a trace that has crossed a network, and in what was left behind of one.
#define RECEIPT_FILE "receipt"
#define UNSENT_FILE "unsent"

// In the order in which they are written.
enum file { FILE_META, FILE_TASKS, FILE_EVENTS, FILE_INDEX, FILE_COUNT };

static inline const char *trace_file_name(enum file file)
{
	return (const char *[]){ META_FILE, TASKS_FILE, EVENTS_FILE, INDEX_FILE }[file];
}

#define TRACE_MAGIC "callsigh"
enum { TRACE_VERSION = 1 };

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "headers are read as they lie");

// Starts the meta file.
struct file_header {
	char magic[8];
	uint32_t version;
	uint32_t reserved;
};

static inline void file_header_put(struct buffer *meta)
{
	buffer_put_bytes(meta, &(struct file_header){ TRACE_MAGIC, TRACE_VERSION, 0 },
			 sizeof(struct file_header));
}

enum section_type {
	SECTION_PROPERTY = 1,
	SECTION_MODULE,
	SECTION_FUNCTIONS,
	SECTION_STREAM,
	SECTION_MAPPING,
	SECTION_CHUNK,
	SECTION_TYPE,
	SECTION_SOURCES,
	SECTION_PROVIDER,
	SECTION_SUMMARY,
};

enum { SECTION_MAGIC = 0x54434553, SECTION_COMPRESSED = 1 << 0 };

struct section_header {
	uint32_t magic; // lets a reader find the next section after damage
	uint16_t type;
	uint16_t flags;
	uint32_t length; // of the payload
	uint32_t checksum;
};

// One for each chunk, in file order. The index can always be rebuilt from the events file.
struct index_entry {
	uint64_t offset;
	uint64_t first_time;
	uint32_t length; // with the section's header
	uint32_t stream;
	uint32_t sequence;
	uint32_t checksum;
};

// A chunk holds one 16-bit operation for each event. Below OP_ENTRY it is an enum event_kind.
enum {
	OP_NOTE = 15, // carries bytes that a reader may skip
	OP_ENTRY = 16, // plus the function's id
	OP_WIDE_ENTRY = 0xf000, // plus the high bits of the id; the low 16 follow
};

// Far above real use. A reader refuses more.
enum {
	MAX_META_BYTES = 1 << 30,
	MAX_SECTION_BYTES = 512 << 20, // holds MAX_DEPTH open calls
	MAX_PLANE_BYTES = 4 << 20,
	MAX_FUNCTIONS = 1 << 28,
	MAX_DEPTH = 1 << 24,
	MAX_NOTE_BYTES = 1 << 20,
	MAX_VALUE_DEPTH = 16, // of values within values
	MAX_REFERENCES = 64, // from one chunk's open calls back to earlier chunks
};

uint32_t index_checksum(const struct index_entry *entry);

// Appends a header, and returns where it is. After the payload, pass that to section_end().
size_t section_begin(struct buffer *buffer);
void section_end(struct buffer *buffer, size_t start, enum section_type type, unsigned flags);

// Whether `size` bytes start with a whole, undamaged section.
bool section_is_intact(const uint8_t *bytes, size_t size, struct section_header *header);
// Whether a section's first bytes say that it goes on beyond the `size` that are there.
bool section_is_cut_short(const void *start, uint64_t size);

// The first thing that looks like the start of a section, or NULL.
const uint8_t *section_search(const uint8_t *bytes, size_t size);
// Each false start costs a checksum of what it claims to hold. A reader gives up on the rest of a
// file once that has come to so many times the file's size.
enum { SEARCH_EFFORT = 16 };
