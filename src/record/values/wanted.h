// Which values of a function are to be recorded: what the specs ask for, joined with what is known
// of its types.
#pragma once

#include "filter/value_spec.h"
#include "symbols/convention.h"
#include "symbols/debug_types.h"

struct wanted_value {
	struct parameter parameter;
	const struct data_type *target; // for a pointer that is to be followed
	struct value_spec spec; // that asked for it
};

struct wanted_values {
	ARRAY_FIELDS(struct wanted_value);
};

// Borrows from the specs and the types.
struct wanted {
	struct wanted_values arguments, result;
	ARRAY(struct data_type *) made; // for specs that give a format
};

// What is known of a function.
struct knowledge {
	const char *name; // for messages
	const struct signature *signature; // NULL if nothing is
	struct debug_types *types; // of its module
	struct spoiled_registers spoiled; // by the time that its hook runs
	bool is_from_dwarf; // the signature
	bool is_classic; // record no more than uftrace would
};

// With `known_by_default`, as for -a, known values stand in for those that no spec asks for.
// A spec that cannot be carried out in full gives an error, and is followed as far as it can be.
struct error *wanted_init(struct wanted *wanted, const struct value_specs *specs,
			  bool known_by_default, const struct knowledge *knowledge);
void wanted_deinit(struct wanted *wanted);

// The argument that a spec calls argN, or NULL.
const struct parameter *signature_find(const struct signature *signature, unsigned number);
