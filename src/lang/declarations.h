// Where each piece of compiled code was declared, for interpreters that do not keep that. A hook
// notes every piece as it is made, so an address that is used again never has the old answer.
#pragma once

#include <stdatomic.h>

#include "lang/hooks.h"

struct declaration {
	const void *code;
	struct declaration *next;
	struct method *source; // see scripts.h
	uint32_t line;
	// For a hook whose code belongs to one thread: what it was last called, and in which state.
	struct method *method;
	uint64_t stamp;
};

enum { DECLARATION_CHAIN_BITS = 15 };

HOOK_EXTERN struct declaration *_Atomic declaration_chains[1 << DECLARATION_CHAIN_BITS];

static inline struct declaration *_Atomic *declaration_chain(const void *code)
{
	return &declaration_chains[(uintptr_t)code * 0x9e3779b97f4a7c15 >>
				   (64 - DECLARATION_CHAIN_BITS)];
}

// NULL if it was never noted.
static inline struct declaration *declaration_find(const void *code)
{
	struct declaration *each =
		atomic_load_explicit(declaration_chain(code), memory_order_acquire);

	while (each && each->code != code)
		each = each->next;
	return each;
}

void declaration_note(const void *code, struct method *source, uint32_t line);
