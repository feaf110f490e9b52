// Waking the recorder, waiting for it, and asking it through a mailbox.
#pragma once

#include "runtime/state.h"

// Stops the process, and gives false, if the recorder has died or closed the pool.
bool recorder_is_listening(void);
void recorder_wake(void);
// Wakes it, and then is futex_wait(). The trace tells this time from the program's own sleeps.
void recorder_await(_Atomic uint32_t *word, uint32_t value, long milliseconds);

// With signals blocked: open a mailbox, fill it in, ask, read the answer, close.
// These give NULL or false when the recorder is gone, or too slow for a process that it did not
// launch. A mailbox may ask several times.
struct mailbox *mailbox_open(void);
bool mailbox_ask(struct mailbox *mailbox, enum request_kind kind);
void mailbox_close(struct mailbox *mailbox);

// A request that needs no answer.
void recorder_tell(enum request_kind kind, uint32_t detail);
