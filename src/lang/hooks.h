// The hooks of the languages. They are linked with the runtime into a library of their own, which
// is preloaded in its place, so every process of a recording has them all. Each must therefore
// load, and do nothing, where its interpreter is missing.
//
// Unlike the runtime, a hook may use libc: it runs where its interpreter could have.
#pragma once

#include "runtime/loader.h"
#include "runtime/methods.h"

#define HOOK_EXPORT __attribute__((visibility("default")))
// These spare a hot path the GOT, and a call into the loader.
#define HOOK_EXTERN extern __attribute__((visibility("hidden")))
#define HOOK_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

struct language_hook {
	enum language_id language;
	// Each is called only if the language is wanted, and may be NULL.
	void (*start)(void); // after the constructors of libraries, and before main()
	void (*start_late)(void); // in an interpreter that is running, on any thread
};

// Those that were left out of the build are at address 0.
extern const struct language_hook java_hook, perl_hook, php_hook, python_hook, ruby_hook, tcl_hook;

// As methods_tell().
void hook_tell(enum language_id language, enum hook_news news, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

// A table of an interpreter's functions and variables, to be looked up by name.
struct hook_import {
	const char *names; // a second may follow a space. After a '?', it may be missing
	void *pointer; // the address of where its address goes
};

// Gives the first name that is missing, or NULL. The table ends with an empty row.
const char *hook_import_all(const struct hook_import *imports);

// For a hook that exports a function in place of another's: gives that one, and keeps it in *known.
static inline void *hook_find_real(void *_Atomic *known, const char *name)
{
	void *real = *known;

	if (!real)
		*known = real = loader_find_next(name);
	return real;
}
