// Threads that work in the background.
#pragma once

#include <pthread.h>
#include <stdbool.h>

// The new thread has every signal blocked, so that they still interrupt the one that waits for
// them. On failure this leaves the reason in errno.
bool thread_start_without_signals(pthread_t *thread, void *(*run)(void *), void *argument);
