// A fallible function returns NULL or an error, which gathers context on its way up.
// Only cli/ prints one and picks the exit status.
#pragma once

#include "base/common.h"

enum error_kind {
	ERROR_FAILED,
	ERROR_USAGE, // the command line is wrong
	ERROR_NO_DATA, // there is no usable trace
	ERROR_SORT_KEY, // a usage error that uftrace gives a status of its own
	ERROR_REGRESSION, // a comparison was made, and found things worse
	ERROR_CLOSED_PIPE, // the reader of our output left, which needs no message
};

struct error {
	enum error_kind kind;
	char *message;
	char **hints; // what to do next, one line each
	size_t hint_count;
};

_allocates_ struct error *error_create(enum error_kind kind, const char *format, ...)
	_printf_(2, 3);
#define error_new(...) error_create(ERROR_FAILED, __VA_ARGS__)
#define error_usage(...) error_create(ERROR_USAGE, __VA_ARGS__)

// Appends the text of errno.
_allocates_ struct error *error_errno(const char *format, ...) _printf_(1, 2);

// These change the error that they are given, and return it.
_allocates_ struct error *error_wrap(struct error *err, const char *format, ...) _printf_(2, 3);
_allocates_ struct error *error_hint(struct error *err, const char *format, ...) _printf_(2, 3);
_allocates_ struct error *error_as(enum error_kind kind, struct error *err);

#ifdef __clang_analyzer__
// It does not read returns_nonnull, and would follow a failure as if it were a success.
#define error_hint(...) (error_hint(__VA_ARGS__) ?: (__builtin_unreachable(), NULL))
#endif

void error_free(struct error *err);

// Of two results, returns the first error and frees the other.
struct error *error_first(struct error *first, struct error *second);

// Returns the error of a call from the calling function.
#define TRY(call)                              \
	do {                                   \
		struct error *tried_ = (call); \
		if (tried_)                    \
			return tried_;         \
	} while (0)
