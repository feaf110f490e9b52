// The recorder's signals: they wake it rather than end it, and those that are meant for the
// program are passed on. One recording at a time.
#pragma once

#include "record/pool.h"

// They are held back until signals_pass_to().
void signals_take(struct pool *pool);
// Puts back the handlers and the mask that were found. Does nothing if they were not taken.
void signals_release(void);

// With 0, none is passed on.
void signals_pass_to(pid_t child);
// Before the child is reaped, since its pid can then be reused.
void signals_stop_passing(void);

// Whether the user has sent a signal to stop while there was no child to pass it to.
bool signals_ask_to_stop(void);
