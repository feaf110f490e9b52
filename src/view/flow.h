// The live graph of `flow`: one line for each entry and return.
#pragma once

#include "probe/ring.h"
#include "view/probe_format.h"

// Prints the heading, and then events until the session ends. Warns of what was lost.
void print_flow(struct probe_ring *ring, enum probe_format format, struct output *out);
