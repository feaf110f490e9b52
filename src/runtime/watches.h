// The watch points of -W.
#pragma once

#include "runtime/state.h"

// Starts to watch the variables of a module that is never unloaded.
void watches_add_module(uint32_t module, uintptr_t bias);
void watches_forget(void);

// Whether watches_log() may have something to log.
bool watches_differ(const struct thread *thread);

// With the thread acquired: logs each watch point that has changed.
void watches_log(struct thread *thread);
