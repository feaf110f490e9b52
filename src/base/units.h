// Numbers, sizes and times as users type them, and the clock. Times are nanoseconds.
#pragma once

#include <time.h>

#include "base/error.h"

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_SECOND 1000000000ULL

struct error *parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *ret);

// "128", "64k", "1.5M", "2G".
struct error *parse_size(const char *text, uint64_t *ret);

// "500", "5us", "1.5ms", "2min". Without a unit the number counts `default_unit`.
struct error *parse_time(const char *text, uint64_t default_unit, uint64_t *ret);

uint64_t clock_now(clockid_t clock);
