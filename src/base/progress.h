// A progress line, shown when stderr is a terminal and the work has taken over a second.
#pragma once

#include <stdint.h>

// `activity` is borrowed until progress_end().
void progress_begin(const char *activity, uint64_t total);
void progress_end(void);

// Any thread may call this. It does nothing outside progress_begin() and progress_end().
void progress_advance(uint64_t amount);

// Makes room for a message. The line comes back with the next advance.
void progress_clear(void);
