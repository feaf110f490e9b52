#include "trace/parts.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

// Far more than a recorder leaves.
enum { MOST_PARTS = 256 };

struct trace_part {
	uint64_t number;
	uint64_t offset, size; // in the events, as if the parts were one file
	int fd;
};

static int compare_parts(const void *a, const void *b)
{
	return compare_values(((const struct trace_part *)a)->number,
			      ((const struct trace_part *)b)->number);
}

void parts_open(struct trace *trace)
{
	_cleanup_closedir_ DIR *directory = opendir(trace->path);
	uint64_t newest = trace->parts.count ? array_last(&trace->parts)->number : 0;
	uint64_t offset = trace->parts.count ? trace->parts.items->offset : 0;

	for (struct dirent *entry; directory && (entry = readdir(directory));) {
		if (!text_starts_with(entry->d_name, PART_PREFIX) ||
		    trace->parts.count == MOST_PARTS)
			continue;

		char *end;
		struct trace_part part = { strtoull(entry->d_name + strlen(PART_PREFIX), &end,
						    10) };

		if (!*end && part.number > newest &&
		    (part.fd = open_regular_file(dirfd(directory), entry->d_name)) >= 0)
			array_push(&trace->parts, part);
	}
	array_sort(&trace->parts, compare_parts);
	// A part stops growing before the next is made, so all but the last are whole by now.
	array_for_each(part, &trace->parts) {
		struct stat status;

		part->offset = offset;
		part->size = fstat(part->fd, &status) == 0 ? (uint64_t)status.st_size : part->size;
		trace->events_size = offset += part->size;
	}
}

void parts_close_before(struct trace *trace, uint64_t offset)
{
	struct trace_part *parts = trace->parts.items;

	while (trace->parts.count > 1 && parts[1].offset <= offset) {
		close(parts->fd);
		memmove(parts, parts + 1, --trace->parts.count * sizeof(*parts));
	}
}

bool parts_read(const struct trace *trace, void *bytes, size_t size, uint64_t offset)
{
	array_for_each(part, &trace->parts) {
		uint64_t within = offset - part->offset;

		if (within >= part->size || !size)
			continue;

		size_t here = MIN(size, part->size - within);

		if (!read_all_at(part->fd, bytes, here, within))
			return false;
		bytes = (char *)bytes + here;
		offset += here;
		size -= here;
	}
	return !size;
}

void parts_deinit(struct trace *trace)
{
	array_for_each(part, &trace->parts)
		close(part->fd);
	array_free(&trace->parts);
}
