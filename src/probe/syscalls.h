// The names of system calls.
#pragma once

#include "base/common.h"

// "syscall_N" for a number that has no known name. The caller frees it.
char *syscall_name(int32_t number, bool is_32_bit);
