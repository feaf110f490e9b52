#include "runtime/system.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>

void *memcpy(void *to, const void *from, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((volatile char *)to)[i] = ((const char *)from)[i];
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((volatile char *)to)[i] = (char)byte;
	return to;
}

int memcmp(const void *a, const void *b, size_t size)
{
	for (const uint8_t *x = a, *y = b; size--; x++, y++) {
		if (*x != *y)
			return *x - *y;
	}
	return 0;
}

size_t string_length(const char *text)
{
	size_t length = 0;

	while (text[length])
		length++;
	return length;
}

bool string_has(const char *text, char byte)
{
	while (*text && *text != byte)
		text++;
	return *text;
}

const char *string_after(const char *text, const char *prefix)
{
	while (*prefix) {
		if (*text++ != *prefix++)
			return NULL;
	}
	return text;
}

bool strings_are_equal(const char *a, const char *b)
{
	const char *rest = string_after(a, b);

	return rest && !*rest;
}

const char *environment_value(char *const *environment, const char *prefix)
{
	const char *value = NULL;

	while (environment && *environment && !value)
		value = string_after(*environment++, prefix);
	return value;
}

void *map_memory(size_t size)
{
	long address = system_call(mmap, NULL, size, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return call_failed(address) ? NULL : (void *)address;
}

void *allocate(size_t size)
{
	// Frames hold the program's frame-pointer register. Conservative garbage collectors scan
	// static data, so the first block, which is all that most programs need, is static.
	static _Alignas(64) char first_block[1 << 20];
	static char *block = first_block;
	static size_t used;

	size = round_up(size, 64);
	if (used + size > sizeof(first_block)) {
		char *fresh = map_memory(sizeof(first_block));

		if (!fresh)
			return NULL;
		block = fresh;
		used = 0;
	}
	used += size;
	return block + used - size;
}

bool is_readable(uintptr_t address)
{
	// The kernel reads the mask before it looks at the operation, which is invalid.
	return address &&
	       system_call(rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) != -EFAULT;
}

void futex_wait(_Atomic uint32_t *word, uint32_t value, long milliseconds)
{
	struct timespec limit = { milliseconds / 1000, milliseconds % 1000 * 1000000 };

	system_call(futex, word, FUTEX_WAIT, value, &limit);
}

void futex_wake(_Atomic uint32_t *word, int waiters)
{
	system_call(futex, word, FUTEX_WAKE, waiters);
}

// A fault with signals blocked is fatal. If the stack is about to overflow, this lets it happen
// while the program's own handler can still run.
static __attribute__((noinline)) void touch_stack(void)
{
	char room[768];

	__asm__ volatile("" : : "r"(room), "r"(*(volatile char *)room = 0));
}

uint64_t block_signals(void)
{
	// A sandbox may answer our system calls with SIGSYS, and handle it.
	uint64_t blocked = ~(1ULL << (SIGSYS - 1)), old = 0;

	touch_stack();
	system_call(rt_sigprocmask, SIG_BLOCK, &blocked, &old, sizeof(old));
	return old;
}

void restore_signals(uint64_t mask)
{
	system_call(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
}

enum { UNLOCKED, LOCKED, CONTENDED };

void mutex_lock(_Atomic uint32_t *mutex)
{
	uint32_t expected = UNLOCKED;

	if (atomic_compare_exchange_strong(mutex, &expected, LOCKED))
		return;
	while (atomic_exchange(mutex, CONTENDED) != UNLOCKED)
		system_call(futex, mutex, FUTEX_WAIT_PRIVATE, CONTENDED, NULL);
}

void mutex_unlock(_Atomic uint32_t *mutex)
{
	if (atomic_exchange(mutex, UNLOCKED) == CONTENDED)
		system_call(futex, mutex, FUTEX_WAKE_PRIVATE, 1);
}
