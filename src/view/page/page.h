// A trace as one web page that needs no other file. model.js describes the data in it.
#pragma once

#include "analysis/selection.h"
#include "base/output.h"

void page_write(struct selection *selection, struct output *out);
