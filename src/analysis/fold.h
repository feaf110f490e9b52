// Folds a run of like calls into its first one. Two calls are alike if they are of one function,
// with the same values, and made like calls. Memory is bounded: a run can be cut in two, and calls
// whose folded steps would not fit are never found to be alike.
#pragma once

#include "analysis/walk.h"

struct fold;

struct fold *fold_create(const struct selection *selection);
void fold_free(struct fold *fold);
DEFINE_CLEANUP(struct fold *, fold_free)

// Takes the next step of a walk. True when the fold is full, and fold_take() must empty it.
bool fold_add(struct fold *fold, const struct step *step);

// Gives the steps that are left, in their order; false after the last. An entry comes with the
// length of its run. An exit's call has the start that makes its duration the sum of all the calls
// that it stands for.
bool fold_take(struct fold *fold, struct step *step, uint64_t *repeats);
