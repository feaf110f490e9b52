#include "trace/format.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint32_t section_checksum(const struct section_header *header, const void *payload)
{
	uint64_t seed = (uint64_t)header->length << 32 | (uint32_t)header->flags << 16 |
			header->type;

	return XXH3_64bits_withSeed(payload, header->length, seed);
}

uint32_t index_checksum(const struct index_entry *entry)
{
	return XXH3_64bits(entry, offsetof(struct index_entry, checksum));
}

size_t section_begin(struct buffer *buffer)
{
	size_t start = buffer->count;

	array_extend(buffer, start + sizeof(struct section_header));
	return start;
}

void section_end(struct buffer *buffer, size_t start, enum section_type type, unsigned flags)
{
	struct section_header header = { SECTION_MAGIC, type, flags, 0, 0 };

	header.length = buffer->count - start - sizeof(header);
	header.checksum = section_checksum(&header, buffer->items + start + sizeof(header));
	memcpy(buffer->items + start, &header, sizeof(header));
}

bool section_is_intact(const uint8_t *bytes, size_t size, struct section_header *header)
{
	if (size < sizeof(*header))
		return false;
	memcpy(header, bytes, sizeof(*header));
	if (header->magic != SECTION_MAGIC || header->length > size - sizeof(*header))
		return false;
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION // a fuzzer would never get past the checksum
	return true;
#else
	return header->checksum == section_checksum(header, bytes + sizeof(*header));
#endif
}

bool section_is_cut_short(const void *start, uint64_t size)
{
	struct section_header header;

	if (size < sizeof(header))
		return true;
	memcpy(&header, start, sizeof(header));
	return header.magic == SECTION_MAGIC && header.length > size - sizeof(header);
}

const uint8_t *section_search(const uint8_t *bytes, size_t size)
{
	return memmem(bytes, size, &(uint32_t){ SECTION_MAGIC }, sizeof(uint32_t));
}
