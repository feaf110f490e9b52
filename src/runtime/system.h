// The runtime's stand-in for libc: raw system calls, which leave errno alone and cannot be
// interposed, and the few string functions that it needs.
#pragma once

#include <fcntl.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "runtime/cpu.h"

#define EXPORTED __attribute__((visibility("default")))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

// Takes up to six arguments. A failure is a negative errno value. A call that can be made in an
// attached process needs a row in inject/seccomp.c.
#define system_call(...) system_call_padded(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define system_call_padded(name, a, b, c, d, e, f, ...) \
	cpu_syscall(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

// Newer CPUs have only the forms that take a directory.
#ifdef SYS_stat
#define path_call(name, name_at, ...) system_call(name, __VA_ARGS__)
#else
#define path_call(name, name_at, ...) system_call(name_at, AT_FDCWD, __VA_ARGS__)
#endif

static inline bool call_failed(long result)
{
	return (unsigned long)result > -4096UL;
}

static inline uintptr_t round_up(uintptr_t value, uintptr_t unit)
{
	return (value + unit - 1) & -unit;
}

static inline uintptr_t page_of(uintptr_t address)
{
	return address & -cpu_page_bytes();
}

// Other processors fetch what has been written there, from their next branch on.
static inline void code_changed(const void *code, size_t size)
{
	__builtin___clear_cache((char *)code, (char *)code + size);
}

// Fibonacci hashing: any of the result's bits will do as an index.
static inline uint32_t hash_address(uintptr_t address)
{
	return address * 0x9e3779b97f4a7c15 >> 32;
}

static inline uintptr_t distance(const void *a, const void *b)
{
	return a > b ? (uintptr_t)a - (uintptr_t)b : (uintptr_t)b - (uintptr_t)a;
}

// The compiler calls these by their standard names. They are not exported.
void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
int memcmp(const void *a, const void *b, size_t size);

size_t string_length(const char *text);
bool string_has(const char *text, char byte);
// What follows `prefix`, or NULL if the text does not start with it.
const char *string_after(const char *text, const char *prefix);
bool strings_are_equal(const char *a, const char *b);
// The value of a variable, or NULL. `prefix` is its name and "=".
const char *environment_value(char *const *environment, const char *prefix);

// Zeroed, or NULL.
void *map_memory(size_t size);
// Zeroed memory that is never given back, or NULL. Needs the runtime's lock.
void *allocate(size_t size);
bool is_readable(uintptr_t address);

// For futexes in shared memory too.
void futex_wait(_Atomic uint32_t *word, uint32_t value, long milliseconds);
void futex_wake(_Atomic uint32_t *word, int waiters);

// Returns the mask to restore.
uint64_t block_signals(void);
void restore_signals(uint64_t mask);

// A mutex, to be held only while signals are blocked. 0 is unlocked.
void mutex_lock(_Atomic uint32_t *mutex);
void mutex_unlock(_Atomic uint32_t *mutex);
