// Files and paths. On failure these return false or -1, and leave the reason in errno.
#pragma once

#include <dirent.h>

#include "base/bytes.h"

static inline void close_directory_pointer(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}

#define _cleanup_closedir_ _cleanup_(close_directory_pointer)

bool write_all(int fd, const void *bytes, size_t size);

// Also false, with ENODATA, when the file ends early.
bool read_all_at(int fd, void *bytes, size_t size, uint64_t offset);

// Replaces the buffer's contents. A zero byte follows them, so that they can be read as text.
// A file over `limit` bytes gives EFBIG.
bool read_descriptor(int fd, size_t limit, struct buffer *contents);
bool read_file(const char *path, size_t limit, struct buffer *contents);

// Opens for reading, and refuses a pipe or a device, which could block or never end.
int open_regular_file(int directory, const char *path);

// Creates the file, private to the user, if it is missing.
bool append_to_file(const char *path, const void *bytes, size_t size);

// A file without a name, for reading and writing: in $TMPDIR, or else on a disk if there is one.
int open_scratch_file(void);
#define SCRATCH_HINT "set TMPDIR to a directory that you can write to, and that has room"

// Raises the limit on open files as far as it goes.
void allow_many_files(void);

// A path that opens the same file again, even if it is deleted or in another mount namespace.
char *descriptor_path(int fd);

// The part after the last slash.
const char *path_name(const char *path);
// A copy of the part before that, with the slash. Empty if there is none.
char *path_directory(const char *path);
