// The triggers that act on the whole recording: --signal, and finish.
#pragma once

#include "runtime/state.h"

// Takes the signals that are triggers, until the program takes them itself.
void controls_take_signals(void);

// With the thread acquired: ends the recording of every process at the thread's time.
void controls_finish(const struct thread *thread);
