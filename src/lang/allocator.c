// The allocations of C and C++, by standing in for the allocator's functions. This goes into a
// library of its own, so that no other recording pays for it.
//
// One such function may call another, as operator new calls malloc. Only the outermost counts.
#include <stdio.h>

#include "lang/hooks.h"
#include "lang/method_cache.h"

// The size of the block that the outermost function is getting, plus one. An exception can leave
// it set, so it is used up by the call that matches it.
static HOOK_THREAD_LOCAL size_t expected;

static void note(size_t size)
{
	struct method_key key = { { (uintptr_t)note, size } };
	struct method *type = method_cache_find(key);

	if (!type) {
		char name[32];

		snprintf(name, sizeof(name), "block size %zu", size);
		type = method_cache_add(key, &(struct method_description){ LANGUAGE_C, METHOD_TYPE,
									   name });
	}
	method_allocated(type, size);
}

// An inner call may ask for a little more: 1 for 0, or a multiple of the alignment.
static bool is_inner(size_t size, size_t alignment)
{
	return expected && size + 1 >= expected && size + 1 - expected <= alignment;
}

// Every one of them takes and gives whole words, so one type serves.
typedef uintptr_t allocator(uintptr_t, uintptr_t, uintptr_t);

#define STAND_IN(name, bytes, alignment, has_worked)                                     \
	HOOK_EXPORT allocator stand_in_##name __asm__(#name);                            \
	uintptr_t stand_in_##name(uintptr_t a, uintptr_t b, uintptr_t c)                 \
	{                                                                                \
		static void *_Atomic real;                                               \
		size_t size = (bytes);                                                   \
		bool counts = !is_inner(size, (alignment)) && methods_want(LANGUAGE_C);  \
                                                                                         \
		expected = size + 1;                                                     \
		uintptr_t result = ((allocator *)hook_find_real(&real, #name))(a, b, c); \
                                                                                         \
		expected = 0;                                                            \
		if (counts && (has_worked))                                              \
			note(size);                                                      \
		return result;                                                           \
	}

STAND_IN(malloc, a, 1, result)
STAND_IN(calloc, a *b, 1, result)
STAND_IN(realloc, b, 1, result)
STAND_IN(reallocarray, b *c, 1, result)
STAND_IN(aligned_alloc, b, a, result)
STAND_IN(memalign, b, a, result)
STAND_IN(posix_memalign, c, b, !(int)result)
STAND_IN(valloc, a, 1, result)
STAND_IN(pvalloc, a, 1, result)
// Every operator new: for one object or an array; plain, nothrow, aligned, and both.
STAND_IN(_Znwm, a, 1, result)
STAND_IN(_Znam, a, 1, result)
STAND_IN(_ZnwmRKSt9nothrow_t, a, 1, result)
STAND_IN(_ZnamRKSt9nothrow_t, a, 1, result)
STAND_IN(_ZnwmSt11align_val_t, a, 1, result)
STAND_IN(_ZnamSt11align_val_t, a, 1, result)
STAND_IN(_ZnwmSt11align_val_tRKSt9nothrow_t, a, 1, result)
STAND_IN(_ZnamSt11align_val_tRKSt9nothrow_t, a, 1, result)

__attribute__((constructor)) static void check_program(void)
{
	if (methods_want(LANGUAGE_C) && loader_program_defines("malloc"))
		methods_tell(LANGUAGE_C, HOOK_WARNS,
			     "the program has a malloc of its own, whose blocks are not seen\n"
			     "probes see them: run it, and give objnew its pid");
}
