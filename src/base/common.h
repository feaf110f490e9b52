// Small macros, cleanup attributes and allocation. Running out of memory ends the command.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define _inlined_ inline __attribute__((always_inline))
#define _printf_(string, first) __attribute__((format(printf, string, first)))
#define _cleanup_(function) __attribute__((cleanup(function)))
#define _cleanup_free_ _cleanup_(free_pointer)
#define _cleanup_close_ _cleanup_(close_pointer)

// Defines FUNCTION_pointer, for _cleanup_() on a variable that FUNCTION releases.
#define DEFINE_CLEANUP(type, function)                       \
	static inline void function##_pointer(type *pointer) \
	{                                                    \
		if (*pointer)                                \
			function(*pointer);                  \
	}

// Moves ownership out of a variable that has a cleanup attribute.
#define take_ptr(variable)                            \
	({                                            \
		typeof(variable) taken_ = (variable); \
		(variable) = NULL;                    \
		taken_;                               \
	})

static inline void free_pointer(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_pointer(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

// -1, 0 or 1, for comparison functions.
#define compare_values(a, b) (((a) > (b)) - ((a) < (b)))

static inline uint64_t subtract_or_zero(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

#define _allocates_ __attribute__((returns_nonnull, warn_unused_result))

_allocates_ void *xcalloc(size_t count, size_t size);
_allocates_ void *xreallocarray(void *old, size_t count, size_t size);
_allocates_ char *xstrdup(const char *text);
_allocates_ char *xstrndup(const char *text, size_t length);
_allocates_ char *xasprintf(const char *format, ...) _printf_(1, 2);
_allocates_ char *xvasprintf(const char *format, va_list arguments) _printf_(1, 0);
_allocates_ void *must_have_memory(void *allocation);

// In a function that ends with `format, ...`: the text, as xasprintf() makes it.
#define FORMAT_ARGUMENTS(format)                              \
	({                                                    \
		va_list arguments_;                           \
		va_start(arguments_, format);                 \
		char *text_ = xvasprintf(format, arguments_); \
		va_end(arguments_);                           \
		text_;                                        \
	})
