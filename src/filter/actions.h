// The words after the @ of a filter, a trigger or an argument spec.
#pragma once

#include "filter/rule.h"

// Adds one word to the rule. One that is no action names a module. Cuts `word` up.
struct error *parse_action(struct rule *rule, char *word, struct blame *blame);

// For a trigger that has none. `word` is what it has instead, or NULL.
struct error *missing_action(const char *word);

// The actions that a word may be a misspelling of, or NULL.
char *near_actions(const char *word);

// The ACTION_* of the action that has this name, or 0.
uint32_t action_named(const char *name);
