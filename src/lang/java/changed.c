// The names of the classes that were changed. A class that is being loaded has no other handle.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "lang/java/agent.h"

static struct {
	pthread_mutex_t lock;
	char **items;
	size_t count, capacity, sorted_count;
	bool is_complete; // a loader need not give a name
} changed = { PTHREAD_MUTEX_INITIALIZER };

void changed_start(void)
{
	changed.is_complete = true;
}

bool changed_is_complete(void)
{
	return changed.is_complete;
}

void changed_add(const char *name)
{
	pthread_mutex_lock(&changed.lock);
	if (changed.count == changed.capacity) {
		size_t capacity = 2 * changed.capacity + 256;
		char **items = reallocarray(changed.items, capacity, sizeof(*items));

		changed.items = items ?: changed.items;
		changed.capacity = items ? capacity : changed.capacity;
	}

	char *copy = name && changed.count < changed.capacity ? strdup(name) : NULL;

	if (copy)
		changed.items[changed.count++] = copy;
	else
		changed.is_complete = false;
	pthread_mutex_unlock(&changed.lock);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

size_t changed_sort(void)
{
	pthread_mutex_lock(&changed.lock);
	if (changed.count)
		qsort(changed.items, changed.count, sizeof(*changed.items), compare_names);

	size_t count = changed.sorted_count = changed.count;

	pthread_mutex_unlock(&changed.lock);
	return count;
}

bool changed_has(const char *name)
{
	pthread_mutex_lock(&changed.lock);

	bool found = changed.sorted_count && bsearch(&name, changed.items, changed.sorted_count,
						     sizeof(*changed.items), compare_names);

	pthread_mutex_unlock(&changed.lock);
	return found;
}

void changed_forget(void)
{
	pthread_mutex_lock(&changed.lock);
	while (changed.count)
		free(changed.items[--changed.count]);
	changed.sorted_count = 0;
	pthread_mutex_unlock(&changed.lock);
}
