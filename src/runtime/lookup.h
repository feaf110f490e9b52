// Hooks by address, for the calls that do not come through a stub.
#pragma once

#include "runtime/capture.h"

// `address` is a function's, or the return address of its call to mcount. Asks the recorder about
// one that no plan has named. NULL when nothing is being recorded.
const struct hook *lookup_hook(uintptr_t address);

// These need the lock.
void lookup_add(uintptr_t address, const struct hook *hook);
void lookup_forget(struct range addresses);

static inline void hook_init(struct hook *hook, const struct plan_site *site)
{
	*hook = (struct hook){
		.code = site->function ? RAW_ENTRY + site->function : 0,
		.kind = site->kind,
		.quirk = site->quirk,
		.action = site->action,
	};
	hook->capture = capture_describe(hook->code);
}
