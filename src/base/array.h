// Growable arrays. A zeroed one is empty. Growing moves the items.
#pragma once

#include <string.h>

#include "base/common.h"

#define ARRAY_FIELDS(type) \
	type *items;       \
	size_t count;      \
	size_t capacity

#define ARRAY(type)                 \
	struct {                    \
		ARRAY_FIELDS(type); \
	}

#define array_item_size(array) sizeof(typeof((array)->items[0]))

#define array_reserve(array, total)                                                       \
	do {                                                                              \
		size_t wanted_ = (total);                                                 \
		if (unlikely(wanted_ > (array)->capacity)) {                              \
			(array)->capacity = MAX(wanted_, (array)->capacity * 2 + 4);      \
			(array)->items = xreallocarray((array)->items, (array)->capacity, \
						       array_item_size(array));           \
		}                                                                         \
	} while (0)

#define array_push(array, ...)                                  \
	do {                                                    \
		array_reserve(array, (array)->count + 1);       \
		(array)->items[(array)->count] = (__VA_ARGS__); \
		(array)->count++;                               \
	} while (0)

// Adds zeroed items until there are at least `total`.
#define array_extend(array, total)                                                  \
	do {                                                                        \
		size_t total_ = (total);                                            \
		if (total_ > (array)->count) {                                      \
			array_reserve(array, total_);                               \
			memset((array)->items + (array)->count, 0,                  \
			       (total_ - (array)->count) * array_item_size(array)); \
			(array)->count = total_;                                    \
		}                                                                   \
	} while (0)

#define array_last(array) (&(array)->items[(array)->count - 1])

#define array_for_each(item, array)                            \
	for (typeof((array)->items[0]) *item = (array)->items; \
	     (array)->count && item < (array)->items + (array)->count; item++)

#define array_sort(array, compare)                                                              \
	do {                                                                                    \
		if ((array)->count)                                                             \
			qsort((array)->items, (array)->count, array_item_size(array), compare); \
	} while (0)

// These three search an array that is sorted by `field`.
// How many items have at most `key` there.
#define array_count_up_to(array, field, key)                         \
	({                                                           \
		size_t low_ = 0;                                     \
		for (size_t high_ = (array)->count; low_ < high_;) { \
			size_t middle_ = (low_ + high_) / 2;         \
			if ((array)->items[middle_].field <= (key))  \
				low_ = middle_ + 1;                  \
			else                                         \
				high_ = middle_;                     \
		}                                                    \
		low_;                                                \
	})

// The last of those items, or NULL.
#define array_last_up_to(array, field, key)                           \
	({                                                            \
		size_t count_ = array_count_up_to(array, field, key); \
		count_ ? &(array)->items[count_ - 1] : NULL;          \
	})

// The last item that has exactly `key` there, or NULL.
#define array_find(array, field, key)                                                    \
	({                                                                               \
		typeof((array)->items[0]) *found_ = array_last_up_to(array, field, key); \
		found_ && found_->field == (key) ? found_ : NULL;                        \
	})

#define array_free(array)                               \
	do {                                            \
		free((array)->items);                   \
		(array)->items = NULL;                  \
		(array)->count = (array)->capacity = 0; \
	} while (0)

// Strings that the array owns.
struct strings {
	ARRAY_FIELDS(char *);
};

static inline void strings_deinit(struct strings *strings)
{
	for (size_t i = 0; i < strings->count; i++)
		free(strings->items[i]);
	array_free(strings);
}

#define _cleanup_strings_ _cleanup_(strings_deinit)
