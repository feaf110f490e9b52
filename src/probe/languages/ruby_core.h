// Up to 3.1, Ruby collects the name of its hidden class RubyVM::FrozenCore and keeps the pointer.
// Only its probes on C methods follow that pointer, so switching them on crashes the process at
// some later `->{}` or `alias`. The plan therefore replaces the dead pointer with nil first.
#pragma once

#include "probe/plan.h"

// Fails if the process has the fault and cannot be mended.
struct error *ruby_plan_mending(struct probe_plan *plan, const struct target_file *runtime);
