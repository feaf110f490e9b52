// For programs that print what their trace must show.
#pragma once

#include <stdio.h>

// The compiler must call such a function as the calling convention says.
#ifdef __clang__
#define TRACED __attribute__((noinline, weak))
#else
#define TRACED __attribute__((noipa))
#endif

#define USE(...) (void)sizeof((__VA_ARGS__))

#define EXPECT(call, line) ((void)(call), puts(line))
