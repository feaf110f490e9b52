// The process's place in the recording: joining it, the lock, and stopping.
#pragma once

#include "runtime/state.h"

// Attaches to the pool that the environment names. False if there is none.
bool process_join(char *const *environment);

// The steps of that. The first gives 0 or a negative errno value; the second needs signals blocked.
int process_map_pool(int id);
bool process_greet_recorder(void);
// Once the process has stopped.
void process_drop_pool(void);

// For the recorder, which cannot look into another pid namespace. Elsewhere, leaves `path` alone.
void process_name_program(char *path, size_t size);

// Blocks signals and takes the lock. False, with neither done, when nothing is being recorded.
bool process_lock(uint64_t *signal_mask);
uint64_t process_lock_anyway(void); // gives the signal mask
void process_unlock(uint64_t signal_mask);

// Ends recording in this process. The program runs on.
void process_stop(enum runtime_trouble trouble);
// As allocate(), and stops the process if that fails.
void *process_allocate(size_t size);
