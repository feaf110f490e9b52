#include "base/mappings.h"

#include "base/process.h"

// A line is: start-end permissions offset device inode path
bool mappings_read(struct mappings *mappings, pid_t pid)
{
	mappings->count = 0;
	if (!process_read_file(pid, "maps", &mappings->text))
		return false;
	for (char *rest = (char *)mappings->text.items, *at; (at = strsep(&rest, "\n")) && *at;) {
		struct mapping mapping = { .start = strtoull(at, &at, 16) };

		mapping.end = strtoull(at + 1, &at, 16);
		mapping.is_code = at[3] == 'x';
		mapping.offset = strtoull(strchrnul(at + 1, ' '), &at, 16);
		at = strchrnul(at + 1, ' ');
		mapping.inode = strtoull(at, &at, 10);
		mapping.path = at + strspn(at, " ");
		array_push(mappings, mapping);
	}
	return true;
}

void mappings_deinit(struct mappings *mappings)
{
	array_free(mappings);
	buffer_deinit(&mappings->text);
}

static int compare_address(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct mapping *mapping = item;

	return (address >= mapping->end) - (address < mapping->start);
}

const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address)
{
	return mappings->count ? bsearch(&address, mappings->items, mappings->count,
					 sizeof(struct mapping), compare_address) :
				 NULL;
}
