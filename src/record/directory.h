// Making room for a trace. Nothing here deletes or renames a directory that is not one.
#pragma once

#include "base/error.h"

// Leaves `path` an empty directory, private to the user. An earlier trace moves to PATH.old.
struct error *directory_prepare(const char *path);

// Under sudo, gives the trace to the invoking user.
void directory_hand_over(const char *path);

// Removes a trace, or an empty directory.
struct error *directory_remove(const char *path);
