// What the samples share. tests/e2e/guest.py describes their "expect" comments.
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __cplusplus
#define C_LINKAGE extern "C"
#else
#define C_LINKAGE
#endif

// Neither compiler inlines, clones or reasons about a weak function.
#define TRACED C_LINKAGE __attribute__((noinline, weak))
#define UNTRACED __attribute__((no_instrument_function))

// After a call, keeps it from becoming a tail call.
#define STAY() __asm__ volatile("" ::: "memory")

#define CHECK(condition)                                             \
	do {                                                         \
		if (!(condition)) {                                  \
			fprintf(stderr, "failed: %s\n", #condition); \
			_exit(99);                                   \
		}                                                    \
	} while (0)
