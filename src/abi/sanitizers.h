// What sanitizers must be told to work beside the runtime. AddressSanitizer wants to be the first
// library, and the quick unwinder of both stops at a frame that is not on the stack.
#pragma once

#define LSAN_SETTINGS "fast_unwind_on_malloc=0"
#define ASAN_SETTINGS "verify_asan_link_order=0:" LSAN_SETTINGS
