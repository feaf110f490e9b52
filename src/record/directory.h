// Making room for a trace. Nothing here deletes or renames a directory that is not one.
#pragma once

#include <sys/stat.h>

#include "trace/home.h"

// A copy with no slash at its end, so that a suffix names a sibling. "/" stays as it is.
char *directory_trim(const char *path);

// Leaves `path` an empty directory, private to the user. An earlier trace moves to PATH.old.
struct error *directory_prepare(const char *path);

// Under sudo, gives a directory that this process has made, with its files, to the invoking user.
void directory_hand_over(const char *path);
// The same for one file or directory, which is open.
void directory_hand_over_one(int fd);
// That user, for the files that are made later.
struct owner directory_owner(void);

// Whether the file is one of those that make up the trace, in either format.
bool directory_has_file(const char *path, const struct stat *file);

// Removes a trace, or an empty directory.
struct error *directory_remove(const char *path);
// Removes a directory that this process has made, with its files.
void directory_remove_files(int parent, const char *name);
