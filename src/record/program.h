// Finding the program and the runtime, and checking that one can trace the other.
#pragma once

#include "record/interpreters.h"
#include "record/record.h"

// The runtime together with the hook of every interpreter.
#define LANGUAGES_RUNTIME_NAME "libcallsight-languages.so"

struct program {
	char *path;
	char *runtime; // as LD_PRELOAD can name it
	int runtime_fd; // -1, unless that name goes through it
	char *injected_runtime; // for a static program; or NULL
	bool is_sanitized;
	struct language_choice language;
};

// Call program_deinit() after an error too.
struct error *program_init(struct program *program, const struct record_options *options);
void program_deinit(struct program *program);

// One of our libraries, by its name. `preferred` is a directory to look in first, or NULL.
struct error *program_find_library(const char *preferred, const char *name, char **ret);

// The file that runs under this name: for a script, its interpreter.
struct error *program_find_interpreted(const char *name, char **ret);

// Whether program_init() would find something to run under this name.
bool program_exists(const char *name);
