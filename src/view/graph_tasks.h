// graph --task: which process made which threads and processes.
#pragma once

#include "analysis/selection.h"
#include "base/output.h"

// `text` is the value of -f, or NULL. *chosen has a bit for each field.
struct error *graph_tasks_choose_fields(const char *text, uint32_t *chosen);

void graph_tasks_print(struct selection *selection, uint32_t chosen, struct output *out);
