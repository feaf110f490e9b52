// Tcl has no hook for new values, and its allocator is not exported. But the allocator asks
// pthread_getspecific() for the thread's cache each time, and the return address tells what for.
// A value has no type yet then. So it waits in a list until Tcl is about to free anything, or a
// call begins or ends, and is noted with the type that it has by that time.
#include "lang/tcl/objects.h"

#include "lang/method_cache.h"
#include "lang/tcl/api.h"
#include "lang/tcl/library.h"

enum { MOST_WAITING = 16 };

static void *(*real_get_specific)(pthread_key_t key);
static void (*real_free_value)(Tcl_Obj *value);

static pthread_key_t cache_key;
static const void *value_site, *block_site;

static HOOK_THREAD_LOCAL struct {
	Tcl_Obj *waiting[MOST_WAITING];
	size_t count;
	bool is_inside; // our own use of the allocator
	pthread_key_t last_key;
	const void *last_site;
} mine;

static void note(const Tcl_Obj *value)
{
	struct method_key key = { { (uintptr_t)&cache_key, (uintptr_t)value->typePtr } };
	struct method *type = method_cache_find(key);

	if (!type) {
		const char *name = value->typePtr ? value->typePtr->name : "string";

		type = method_cache_add(key, &(struct method_description){ LANGUAGE_TCL,
									   METHOD_TYPE, name });
	}
	method_allocated(type, sizeof(*value) +
				       (value->bytes && value->length > 0 ? value->length + 1 : 0));
}

// When its cache is empty, the engine gets its own records from the same function. Those start
// with a pointer, where a value has a count and then padding. No pointer leaves this in that.
static const uint32_t padding_mark = UINT32_MAX;

static void *padding_of(Tcl_Obj *value)
{
	_Static_assert(offsetof(Tcl_Obj, bytes) == 2 * sizeof(value->refCount), "it has padding");
	return (char *)value + sizeof(value->refCount);
}

void tcl_objects_flush(void)
{
	for (size_t i = 0; i < mine.count; i++) {
		if (memcmp(padding_of(mine.waiting[i]), &padding_mark, sizeof(padding_mark)) == 0)
			note(mine.waiting[i]);
	}
	mine.count = 0;
}

static void expect_value(AllocCache *cache)
{
	if (mine.count == MOST_WAITING)
		tcl_objects_flush();
	// This fills the cache, so that we know which value is next.
	if (!cache->numObjects) {
		mine.is_inside = true;
		real_free_value(Tcl_NewObj());
		mine.is_inside = false;
	}

	Tcl_Obj *next = cache->firstObjPtr;

	memcpy(padding_of(next), &padding_mark, sizeof(padding_mark));
	// Only one of the engine's records can have been freed unseen.
	for (size_t i = 0; i < mine.count; i++) {
		if (mine.waiting[i] == next)
			return;
	}
	mine.waiting[mine.count++] = next;
}

static void *get_specific(pthread_key_t key)
{
	const void *site = __builtin_return_address(0);
	void *specific = real_get_specific(key);

	if (mine.is_inside) {
		mine.last_key = key;
		mine.last_site = site;
	} else if (value_site && key == cache_key && specific) {
		// A new value's text is allocated before its type is set.
		if (site == value_site)
			expect_value(specific);
		else if (site != block_site)
			tcl_objects_flush();
	}
	return specific;
}

static void free_value(Tcl_Obj *value)
{
	tcl_objects_flush();
	real_free_value(value);
}

bool tcl_objects_start(void)
{
	static const struct redirection table[] = {
		{ "pthread_getspecific", get_specific, &real_get_specific },
		{ "TclFreeObj", free_value, &real_free_value },
		{},
	};

	if (library_redirect(table))
		return false;
	mine.is_inside = true;

	char *block = TclpAlloc(1);

	block_site = mine.last_site;
	TclpFree(block);

	const void *free_site = mine.last_site;
	Tcl_Obj *value = Tcl_NewObj();
	bool is_distinct = mine.last_site != block_site && mine.last_site != free_site;

	cache_key = mine.last_key;
	value_site = is_distinct ? mine.last_site : NULL;
	real_free_value(value);
	mine.is_inside = false;
	return is_distinct;
}
