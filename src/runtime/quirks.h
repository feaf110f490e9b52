// Library calls that return twice, look at their caller, or move to another stack.
#pragma once

#include "runtime/calls.h"

// In place of entry_record(), for a hook with a quirk.
bool quirk_entered(const struct entry *entry, const uintptr_t *arguments);

// Runs in the child, and then in the parent.
void quirk_vfork_returned(struct frame *frame, const struct registers *registers);
