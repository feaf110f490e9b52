#include "record/plan/libcalls.h"

#include "base/text.h"

static const struct {
	const char *name;
	struct libcall libcall;
} special[] = {
	{ "mcount", { QUIRK_NONE, true } },
	{ "_mcount", { QUIRK_NONE, true } },
	{ "__fentry__", { QUIRK_NONE, true } },
	{ "__cyg_profile_func_enter", { QUIRK_ENTRY_HOOK, true } },
	{ "__cyg_profile_func_exit", { QUIRK_EXIT_HOOK, true } },
	{ "_mcleanup", { QUIRK_NONE, true } },
	{ "__gmon_start__", { QUIRK_NONE, true } },
	{ "_ITM_registerTMCloneTable", { QUIRK_NONE, true } },
	{ "_ITM_deregisterTMCloneTable", { QUIRK_NONE, true } },
	{ "__libc_start_main", { QUIRK_NONE, true } },
	{ "__cxa_finalize", { QUIRK_NONE, true } },
	{ "__cxa_throw", { QUIRK_THROW, true } },
	{ "__cxa_rethrow", { QUIRK_THROW, true } },
	{ "__cxa_end_catch", { QUIRK_NONE, true } },
	{ "__gxx_personality_v0", { QUIRK_NONE, true } },
	{ "_Unwind_Resume", { QUIRK_THROW, true } },
	{ "__cxa_begin_catch", { QUIRK_LANDING, true } },

	{ "setjmp", { QUIRK_SETJMP, false } },
	{ "_setjmp", { QUIRK_SETJMP, false } },
	{ "sigsetjmp", { QUIRK_SETJMP, false } },
	{ "__sigsetjmp", { QUIRK_SETJMP, false } },
	{ "longjmp", { QUIRK_LONGJMP, false } },
	{ "_longjmp", { QUIRK_LONGJMP, false } },
	{ "siglongjmp", { QUIRK_LONGJMP, false } },
	{ "__longjmp_chk", { QUIRK_LONGJMP, false } },
	{ "vfork", { QUIRK_VFORK, false } },
	{ "__vfork", { QUIRK_VFORK, false } },
	{ "pthread_exit", { QUIRK_THREAD_EXIT, false } },
	{ "thrd_exit", { QUIRK_THREAD_EXIT, false } },
	{ "__pthread_unwind_next", { QUIRK_THREAD_EXIT, false } },
	{ "getcontext", { QUIRK_INSTANT, false } },
	{ "setcontext", { QUIRK_SETCONTEXT, false } },
	{ "swapcontext", { QUIRK_SWAPCONTEXT, false } },
	{ "unw_getcontext", { QUIRK_INSTANT, false } },
	{ "_Ux86_64_getcontext", { QUIRK_INSTANT, false } },
	{ "_Uaarch64_getcontext", { QUIRK_INSTANT, false } },
	{ "daemon", { QUIRK_PROCESS_EXIT, false } },
	{ "quick_exit", { QUIRK_PROCESS_EXIT, false } },
	{ "dlopen", { QUIRK_DLOPEN, false } },
	{ "dlmopen", { QUIRK_DLOPEN_OWN_PATH, false } },
	{ "dlsym", { QUIRK_DLSYM, false } },
	{ "dlvsym", { QUIRK_DLSYM, false } },
};

// A sanitizer's checks are not the program's calls, and its reports start at their return address.
static const char *const untraced_prefixes[] = {
	"__asan_", "__lsan_", "__tsan_", "__msan_", "__ubsan_", "__sanitizer_", "__morestack",
};

struct libcall libcall_describe(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(special); i++) {
		if (text_equal(special[i].name, name))
			return special[i].libcall;
	}
	for (size_t i = 0; i < ARRAY_SIZE(untraced_prefixes); i++) {
		if (text_starts_with(name, untraced_prefixes[i]))
			return (struct libcall){ QUIRK_NONE, true };
	}
	return (struct libcall){ QUIRK_NONE, false };
}
