// Where the chunks are: from the index as far as that is sound, and then from the events.
#include "base/file.h"
#include "trace/chunk.h"

enum { SCAN_BYTES = 4 << 10, MAGIC_BYTES = sizeof(uint32_t) };

size_t trace_read_index(const struct trace *trace, uint64_t first, struct index_entry *entries,
			size_t count)
{
	if (first < trace->indexed_chunks) {
		count = MIN(count, trace->indexed_chunks - first);
		return read_all_at(trace->index_fd, entries, count * sizeof(*entries),
				   first * sizeof(*entries)) ?
			       count :
			       0;
	}
	count = MIN(count, subtract_or_zero(trace->chunk_count, first));
	if (count)
		memcpy(entries, trace->recovered.items + (first - trace->indexed_chunks),
		       count * sizeof(*entries));
	return count;
}

struct survey {
	struct trace *trace;
	ARRAY(struct stream_extent) extents;
	uint64_t offset; // in the events file
};

// False if the stream's id is beyond belief.
static bool count_chunk(struct survey *survey, const struct index_entry *entry)
{
	struct trace *trace = survey->trace;

	if (entry->stream > trace->catalog.streams.count + trace->events_size / 32)
		return false;
	array_extend(&survey->extents, entry->stream + 1UL);

	struct stream_extent *extent = &survey->extents.items[entry->stream];

	if (!extent->chunks++) {
		extent->first = trace->chunk_count;
		extent->first_time = entry->first_time;
	}
	extent->last = trace->chunk_count++;
	extent->bytes += entry->length;
	survey->offset = entry->offset + entry->length;
	return true;
}

// Takes entries for as long as they are sound.
static void survey_index(struct survey *survey)
{
	struct trace *trace = survey->trace;
	struct index_entry entries[1024];
	ssize_t size;

	while ((size = read(trace->index_fd, entries, sizeof(entries))) > 0) {
		for (struct index_entry *entry = entries; entry < entries + size / sizeof(*entry);
		     entry++) {
			if (entry->checksum != index_checksum(entry) ||
			    entry->offset != survey->offset ||
			    entry->length > trace->events_size - survey->offset ||
			    !count_chunk(survey, entry))
				return;
			trace->indexed_chunks++;
		}
	}
}

uint64_t trace_find_section(const struct trace *trace, uint64_t offset)
{
	uint8_t window[SCAN_BYTES];

	for (size_t size; offset + MAGIC_BYTES <= trace->events_size;
	     offset += size - MAGIC_BYTES + 1) {
		size = MIN(sizeof(window), trace->events_size - offset);
		if (!trace_read_events(trace, window, size, offset))
			break;

		const uint8_t *found = section_search(window, size);
		if (found)
			return offset + (found - window);
	}
	return trace->events_size;
}

bool trace_is_being_written(const struct trace *trace, uint64_t offset)
{
	struct section_header header = {};

	if (!trace->is_live)
		return false;
	trace_read_events(trace, &header, sizeof(header), offset);
	return section_is_cut_short(&header, trace->events_size - offset);
}

static void survey_unindexed_events(struct survey *survey)
{
	struct trace *trace = survey->trace;
	_cleanup_chunk_ struct chunk chunk = {};
	uint64_t effort = trace->events_size * SEARCH_EFFORT;

	while (survey->offset < trace->events_size) {
		uint64_t offset = survey->offset;

		if (chunk_load(&chunk, trace, offset)) {
			struct index_entry entry = {
				offset,	      chunk.time,     chunk.section.count,
				chunk.stream, chunk.sequence, 0,
			};

			if (count_chunk(survey, &entry)) {
				array_push(&trace->recovered, entry);
				continue;
			}
		}
		if (trace_is_being_written(trace, offset))
			return;
		if (chunk.is_foreign) {
			survey->offset += chunk.section.count;
			continue;
		}
		effort = subtract_or_zero(effort, chunk.section.count);
		survey->offset = effort ? trace_find_section(trace, offset + 1) :
					  trace->events_size;
		trace->damaged_event_bytes += survey->offset - offset;
	}
}

void trace_find_chunks(struct trace *trace)
{
	struct survey survey = { .trace = trace, .offset = trace->delivered_bytes };

	if (trace->index_fd >= 0 && !trace->delivered_bytes)
		survey_index(&survey);
	survey_unindexed_events(&survey);

	array_extend(&trace->catalog.streams, survey.extents.count);
	array_extend(&survey.extents, trace->catalog.streams.count);
	trace->extents = survey.extents.items;
}
