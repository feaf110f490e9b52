// What script.c asks of an interpreter. A process runs one script, so an interpreter's state is
// its file's own.
#pragma once

#include "script/script.h"
#include "script/values.h"

enum callback {
	CALLBACK_BEGIN,
	CALLBACK_ENTRY,
	CALLBACK_EXIT,
	CALLBACK_EVENT,
	CALLBACK_END,
	CALLBACK_COUNT,
};

extern const char *const callback_names[CALLBACK_COUNT];

// The argument of uftrace_entry, uftrace_exit and uftrace_event.
struct script_context {
	int32_t tid;
	size_t depth;
	bool on_fiber; // then the depth counts from the fiber's outermost call
	uint64_t fiber;
	uint64_t timestamp;
	uint64_t duration;
	uint64_t address;
	const char *name;
	uint32_t function; // stands for the name, so that it is converted once; 0 for an event
	// The arguments, the return value, or an event's text.
	const struct script_value *values;
	size_t value_count;
};

// What a script defines.
struct script_definitions {
	bool callbacks[CALLBACK_COUNT];
	struct strings patterns; // UFTRACE_FUNCS
};

enum stop_cause {
	STOP_NONE,
	STOP_EXITED,
	STOP_FAILED,
	STOP_CLOSED_PIPE,
	STOP_RAISED, // an error left a callback, and the next one could still be made
};

// Why a script is not to be called again.
struct script_stop {
	enum stop_cause cause;
	int status; // of STOP_EXITED
	char *traceback; // of STOP_FAILED and STOP_RAISED
};

struct interpreter {
	const char *extension;
	const char *comment; // what starts one
	// Starts the interpreter. It will fill in `stop` when the script exits or fails.
	struct error *(*start)(struct script_stop *stop);
	void (*load)(const char *path, const struct buffer *source,
		     struct script_definitions *definitions);
	void (*begin)(const struct script_options *options);
	void (*call)(enum callback callback, const struct script_context *context);
	void (*end)(void);
	void (*flush)(void);
	void (*finish)(void);
};

extern const struct interpreter python_interpreter, lua_interpreter;
