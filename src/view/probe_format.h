// What the views of a running process share.
#pragma once

#include "base/output.h"
#include "probe/session.h"

enum probe_format { PROBE_TEXT, PROBE_CSV, PROBE_JSON };

// The attach points and the BPF program, for -v.
void print_probe_plan(const struct probe_session *session, struct output *out);
