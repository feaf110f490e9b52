// Boxes over a pane. Each returns when the user has closed it.
#pragma once

#include "view/tui/pane.h"

// A line of text, which the caller frees. NULL if the user gave up.
char *dialog_ask(struct pane *pane, const char *question);

// Changes *chosen, which has a bit for each field.
void dialog_choose_fields(struct pane *pane, struct field_table fields, uint32_t *chosen);

void dialog_help(struct pane *pane);
