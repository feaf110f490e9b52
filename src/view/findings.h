// What `doctor` prints.
#pragma once

#include "base/output.h"
#include "record/examine.h"

void print_findings(const struct findings *findings, struct output *out);
