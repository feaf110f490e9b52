// uftrace's data directory, in its format 4. docs/uftrace-data.md says what is read and written.
#pragma once

#include "base/bytes.h"

#define UFTRACE_INFO_FILE "info"
#define UFTRACE_EVENTS_FILE "events.txt"
#define UFTRACE_OPTIONS_FILE "default.opts"
#define UFTRACE_MAGIC "Ftrace!"

// Modules that are no files. uftrace has the first, at address 0; the others are ours.
#define UFTRACE_PYTHON_MODULE "python.fake"
#define UFTRACE_METHODS_MODULE "methods.fake"
#define UFTRACE_KERNEL_MODULE "kernel.fake"
#define UFTRACE_STRAYS_MODULE "strays.fake"

enum { UFTRACE_VERSION = 4, UFTRACE_OLDEST_VERSION = 3 };

// Starts the info file. Lines of text follow.
struct uftrace_header {
	char magic[8];
	uint32_t version;
	uint16_t size;
	uint8_t byte_order; // as in ELF
	uint8_t word_class; // likewise
	uint64_t features;
	uint64_t groups; // of lines
	uint16_t max_stack;
	uint8_t unused[6];
};

enum uftrace_feature {
	UFTRACE_LIBRARY_CALLS = 1 << 0,
	UFTRACE_SESSIONS = 1 << 1,
	UFTRACE_KERNEL = 1 << 2,
	UFTRACE_ARGUMENTS = 1 << 3,
	UFTRACE_RESULTS = 1 << 4,
	UFTRACE_RELATIVE_SYMBOLS = 1 << 5,
	UFTRACE_MAX_STACK = 1 << 6,
	UFTRACE_NAMED_EVENTS = 1 << 7,
	UFTRACE_PERF_EVENTS = 1 << 8,
	UFTRACE_AUTOMATIC_SPECS = 1 << 9,
	UFTRACE_DEBUG_FILES = 1 << 10,
	UFTRACE_ESTIMATES = 1 << 11,
};

// TID.dat is a run of these. One may be followed by a payload, padded to a multiple of 8 bytes.
struct uftrace_record {
	uint64_t time;
	uint64_t word;
};

enum uftrace_record_kind { UFTRACE_ENTRY, UFTRACE_EXIT, UFTRACE_LOST, UFTRACE_EVENT };

// The parts of a record's word. Above them is an address, an event's id or a count.
enum {
	UFTRACE_KIND_MASK = 3,
	UFTRACE_HAS_PAYLOAD = 1 << 2,
	UFTRACE_MARK_MASK = 7 << 3,
	UFTRACE_MARK = 5 << 3,
	UFTRACE_DEPTH_SHIFT = 6,
	UFTRACE_DEPTHS = 1 << 10, // a greater depth wraps around
	UFTRACE_ADDRESS_SHIFT = 16,
};

static inline uint64_t uftrace_word(enum uftrace_record_kind kind, size_t depth, uint64_t address)
{
	return address << UFTRACE_ADDRESS_SHIFT | depth % UFTRACE_DEPTHS << UFTRACE_DEPTH_SHIFT |
	       UFTRACE_MARK | kind;
}

static inline size_t uftrace_padded(size_t size, size_t unit)
{
	return (size + unit - 1) & ~(unit - 1);
}

enum { UFTRACE_PAYLOAD_BYTES = 1020, UFTRACE_STRING_BYTES = 98 };

enum {
	UFTRACE_EVENT_WATCH_CPU = 100011,
	UFTRACE_EVENT_WATCH_VARIABLE,
	UFTRACE_EVENT_CALLSITE,
	UFTRACE_FIRST_NAMED_EVENT = 1000000, // these are in events.txt
};

// An event whose payload is a 16-bit length and then some numbers of one size.
struct uftrace_counter_event {
	const char *name;
	uint32_t id;
	uint32_t size;
	const char *unit;
	const char *fields[4]; // up to a NULL
};

// Ends with a zeroed row.
extern const struct uftrace_counter_event uftrace_counter_events[];

// uftrace's readers change the depth after an entry of some functions, which they know by name.
enum uftrace_conduct { UFTRACE_ORDINARY, UFTRACE_FORKS, UFTRACE_EXECS, UFTRACE_JUMPS };

enum uftrace_conduct uftrace_conduct_of(const char *name);

// Text for a line of a file, without what would end the line or is among `reserved`.
char *uftrace_safe_text(const char *text, const char *reserved);

// Whether a build id has the 40 digits that uftrace's files have room for.
bool uftrace_takes_build_id(const char *id);
