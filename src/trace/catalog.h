// Everything in a trace but its events: modules, functions, threads, types and properties.
// Ids are indexes. Module 0, function 0 and image 0 stand for what is unknown.
#pragma once

#include "base/bytes.h"
#include "base/map.h"
#include "trace/types.h"

struct module {
	char *path;
	char *build_id;
	uint64_t start; // its lowest address, which is 0 if it is position-independent
};

// The values are part of the trace format.
enum function_kind {
	FUNCTION_NATIVE, // -pg
	FUNCTION_PAIRED, // -finstrument-functions
	FUNCTION_LIBRARY_CALL, // belongs to the module that calls it
	FUNCTION_UNTRACED, // only a symbol
	FUNCTION_METHOD, // of an interpreted language; it has no address
	FUNCTION_KERNEL, // of the kernel, or a system call
	FUNCTION_SCHEDULE, // no function: the thread is off the CPU for as long as it is open
	FUNCTION_LIBRARY_METHOD, // a method that is not the user's own code
};

static inline bool kind_is_method(uint32_t kind)
{
	return kind == FUNCTION_METHOD || kind == FUNCTION_LIBRARY_METHOD;
}

// What --no-libcall leaves out.
static inline bool kind_is_library_call(uint32_t kind)
{
	return kind == FUNCTION_LIBRARY_CALL || kind == FUNCTION_LIBRARY_METHOD;
}

// Where a function is declared.
struct declaration {
	char *path; // NULL if it is not known
	uint32_t base; // so many bytes of it are the directory that it was compiled in
	uint32_t line;
};

// Follows the name of a partial function, wherever its numbers are shown.
#define PARTIAL_MARK " [partial]"

struct function {
	char *name; // mangled
	uint64_t address; // in its module's file
	uint32_t size;
	uint32_t module;
	uint32_t kind;
	uint32_t provider; // the module that a library call leads to, or 0
	struct declaration source;
	bool is_partial; // --budget took its hook out, so its later calls are missing
};

enum stream_flag { STREAM_FORKED = 1 << 0 };

// The events of one thread in one image: a thread that calls exec starts another stream.
struct stream {
	int32_t pid, tid, parent_pid;
	uint32_t image; // one program in memory, shared by the processes forked from it
	uint32_t flags;
	uint64_t start;
	char name[16];
};

struct property {
	char *key;
	char *value;
};

struct catalog {
	ARRAY(struct module) modules;
	ARRAY(struct function) functions;
	ARRAY(struct stream) streams;
	ARRAY(struct property) properties;
	struct value_types types;
	struct map biases; // image and module to load bias, with bit 0 set
};

void catalog_init(struct catalog *catalog);
void catalog_deinit(struct catalog *catalog);

// These copy the strings, and return the new id.
uint32_t catalog_add_module(struct catalog *catalog, const char *path, const char *build_id,
			    uint64_t start);
uint32_t catalog_add_function(struct catalog *catalog, struct function function);

// NULL, or 0, if the trace lacks it.
const char *catalog_text(const struct catalog *catalog, const char *key);
uint64_t catalog_number(const struct catalog *catalog, const char *key);
void catalog_set(struct catalog *catalog, const char *key, const char *value);

void catalog_set_bias(struct catalog *catalog, uint32_t image, uint32_t module, uint64_t bias);
bool catalog_is_loaded(const struct catalog *catalog, uint32_t image, uint32_t module);
uint64_t catalog_bias(const struct catalog *catalog, uint32_t image, uint32_t module);
// The image's first module that is no library, or 0.
uint32_t catalog_program(const struct catalog *catalog, uint32_t image);
// Where the function was in the stream's memory.
uint64_t catalog_address(const struct catalog *catalog, uint32_t stream, uint32_t function);

// The program that the recording began with, or the unknown module.
static inline const struct module *catalog_first_program(const struct catalog *catalog)
{
	return &catalog->modules.items[catalog->modules.count > 1];
}

static inline const char *catalog_module_of(const struct catalog *catalog, uint32_t function)
{
	return catalog->modules.items[catalog->functions.items[function].module].path;
}

// Applies one section of the meta file. No id may exceed `most_ids`. False if it is malformed.
bool catalog_read_section(struct catalog *catalog, unsigned type, struct bytes *payload,
			  size_t most_ids);
