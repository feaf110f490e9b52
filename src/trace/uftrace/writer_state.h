// What the parts of the writer share. writer.c makes the records; writer_places.c gives functions
// their addresses, and writer_names.c the files that explain those; writer_values.c makes payloads,
// writer_points.c events, writer_scheduler.c the perf-cpuN.dat files, and writer_info.c `info`.
#pragma once

#include "trace/uftrace/format.h"
#include "trace/uftrace/writer.h"
#include "trace/values.h"

enum loss {
	LOSS_VALUE_TYPES,
	LOSS_VALUES,
	LOSS_STRING_ENDS,
	LOSS_POINT_FIELDS,
	LOSS_CALLSITES,
	LOSS_FIBERS,
	LOSS_STARTS,
	LOSS_ENDS,
	LOSS_ABANDONED,
	LOSS_GAPS,
	LOSS_DEPTH,
	LOSS_THREAD_IDS,
	LOSS_ADDRESSES,
	LOSS_CPUS,
	LOSS_KERNEL,
	LOSS_COUNT,
};

// How one value is stored.
struct slot {
	char format; // a letter of a spec
	bool is_text; // a string that holds the value as we would print it
	uint32_t size;
	uint32_t type;
};

// uftrace has one layout for all of a function's arguments, and one for its results.
struct layout {
	uint32_t type; // of the first note
	ARRAY(struct slot) slots;
};

struct written_function {
	enum uftrace_conduct conduct;
	struct layout arguments, result;
};

struct written_symbol {
	uint64_t offset, size;
	uint32_t function; // or 0, for what a pointer points to
	char *name; // if there is no function
};

// The modules that are no files. The catalog's follow them.
enum { MODULE_STRAYS, MODULE_METHODS, MODULE_KERNEL, FIRST_REAL_MODULE };

// uftrace takes what lies above the stack for the kernel.
#define STACK_START 0x7ffffffde000ULL

struct written_module {
	ARRAY(struct written_symbol) symbols;
	struct map by_offset; // to an index, plus one
};

// Where a module is in an image.
struct placement {
	uint32_t module; // of ours
	uint64_t start, end;
};

struct written_image {
	uint64_t start; // of its earliest stream, at the end
	ARRAY(struct placement) placements;
	ARRAY(uint64_t) addresses; // by function, or 0
};

// One TID.dat. A thread keeps it through exec.
struct written_thread {
	int32_t tid, pid;
	uint32_t stream; // the latest
	uint64_t time;
	bool has_records;
	struct buffer pending;
	ARRAY(uint64_t) open; // the calls
	size_t depth; // as uftrace counts it
	size_t cut; // so many of the open calls have ended with their stream
	enum uftrace_conduct conduct; // of the last record, if that is an entry
};

struct written_stream {
	struct written_thread *thread;
	struct written_image *image;
	uint64_t start;
	bool continues; // a thread that called exec
	int32_t parent; // that it was forked from, or 0
};

struct perf_file {
	struct buffer pending;
	uint64_t time;
};

struct uftrace_writer {
	const struct catalog *catalog;
	struct uftrace_output output;
	struct error *failure;
	uint64_t losses[LOSS_COUNT];
	uint64_t features;
	size_t deepest, pending_bytes;

	ARRAY(struct written_stream) streams;
	ARRAY(struct written_thread *) threads;
	struct map threads_by_tid; // the catalog's
	struct map images;
	ARRAY(struct perf_file) perf_files;

	ARRAY(struct written_function) functions;
	ARRAY(struct written_module) modules;
	struct map stray_offsets; // by function
	struct map event_ids; // by type
	struct buffer event_names, text;
};

// Pads what has been appended since `start` to a multiple of `unit`.
static inline void put_zeros_to(struct buffer *out, size_t start, size_t unit)
{
	array_extend(out, start + uftrace_padded(out->count - start, unit));
}

void uftrace_writer_put_file(struct uftrace_writer *writer, const char *name,
			     const struct buffer *contents);

// The address that stands for the function in the stream's image.
uint64_t uftrace_writer_place(struct uftrace_writer *writer, uint32_t stream, uint32_t function);
// Makes a pointer show by its name, which may end with an offset.
void uftrace_writer_name_address(struct uftrace_writer *writer, uint32_t stream, uint64_t address,
				 const char *name);
// The program of an image, which has a map line from now on.
const char *uftrace_writer_program(struct uftrace_writer *writer, uint32_t stream);
// Its id in the catalog.
uint32_t uftrace_writer_program_module(const struct uftrace_writer *writer, uint32_t stream);
const char *uftrace_writer_module_path(const struct uftrace_writer *writer, uint32_t module);

// task.txt, the maps, and the .sym and .dbg files.
void uftrace_writer_put_names(struct uftrace_writer *writer);

// Appends a payload. False, with nothing appended, if the values cannot be stored.
bool uftrace_writer_put_values(struct uftrace_writer *writer, uint32_t stream,
			       struct layout *layout, bool is_result, const struct event *note,
			       struct buffer *out);
// Appends the line of a .dbg file that starts with `letter`, and those of its enums to `enums`.
void uftrace_writer_describe_layout(const struct uftrace_writer *writer,
				    const struct layout *layout, char letter, struct map *described,
				    struct buffer *enums, struct buffer *out);
// Appends a point's record, unless it is left out.
void uftrace_writer_put_point(struct uftrace_writer *writer, const struct event *note,
			      uint64_t time, struct buffer *out);

// `name` says whether the thread was pre-empted.
void uftrace_writer_put_switch(struct uftrace_writer *writer, const struct written_thread *thread,
			       bool is_out, const char *name);
// False if the point is not one of the scheduler's.
bool uftrace_writer_put_scheduler_point(struct uftrace_writer *writer,
					struct written_thread *thread, const struct event *note);
void uftrace_writer_put_thread_names(struct uftrace_writer *writer);

// default.opts and info.
void uftrace_writer_put_info(struct uftrace_writer *writer);
