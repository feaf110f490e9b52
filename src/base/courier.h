// A thread that writes one buffer to a file while its owner fills the next. Copying text into a
// file costs the kernel as much as making it costs us.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct courier;

// Its own buffer has `capacity` bytes. NULL if there is no thread to be had.
struct courier *courier_start(int fd, size_t capacity);

// Takes *buffer, to write `size` bytes of it, and gives the one that it has finished with. Returns
// the errno value of the first write that has failed, or 0.
int courier_exchange(struct courier *courier, char **buffer, size_t size);

// Where in the file the next buffer will go.
uint64_t courier_position(const struct courier *courier);

// Waits for the last write, and frees the courier. Returns the same as courier_exchange().
int courier_finish(struct courier *courier);
